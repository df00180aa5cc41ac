package offload

import (
	"encoding/binary"
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// suspendName is the function that a thread calls to wait. Finish turns the kernels that reach it into coroutines.
const suspendName = "mlirjit.gpu.suspend"

// The kinds of gpu_meeting, as internal/run/device/cpu/cpu.h has them.
const (
	barrier = iota
	allReduce
	subgroupReduce
	shuffle
)

// The words of a gpu_thread.
const (
	siteWord = iota
	inWord
	outWord
	sourceWord
	widthWord
	combineWord
)

// A site is a gpu_site without the place that follows it.
type site struct{ Meeting, Order, Size, Cluster, Stride int64 }

// programOrder numbers the ops as a thread first comes to them, going into each call. When the lanes of a subgroup have
// parted, those that are behind in this order go first.
func programOrder(module mlir.Op, kernels []*kernel) map[mlir.Op]int64 {
	functions := map[string]mlir.Op{}
	for _, function := range module.Named("func.func") {
		functions[function.Symbol()] = function
	}
	order := map[mlir.Op]int64{}
	var visit func(function mlir.Op)
	visit = func(function mlir.Op) {
		if _, seen := order[function]; seen || function.IsNull() {
			return
		}
		for _, op := range function.All() {
			order[op] = int64(len(order))
			if op.Is("func.call") {
				visit(functions[op.Attr("callee").Text()])
			}
		}
	}
	for _, k := range kernels {
		visit(k.op)
	}
	return order
}

// lowerMeeting makes the thread write down what it waits for, and wait. The engine does the rest.
func (d *cpuDevice) lowerMeeting(op mlir.Op, position mlir.Value) error {
	at := site{Meeting: shuffle, Order: d.order[op]}
	operands := op.Operands()
	self := fmt.Sprint("%in", len(operands))
	text := wordText("%self", self, selfWord, "!llvm.ptr")
	store := func(word int, value, t string) {
		text += fmt.Sprintf("%%word%[1]d = llvm.getelementptr inbounds %%self[%[1]d] : (!llvm.ptr) -> !llvm.ptr, i64\n"+
			"llvm.store %[2]s, %%word%[1]d : %[3]s, !llvm.ptr\n", word, value, t)
	}

	var err error
	switch op.Name() {
	case "gpu.barrier":
		at.Meeting = barrier
	case "gpu.all_reduce", "gpu.subgroup_reduce":
		at.Meeting = allReduce
		if op.Is("gpu.subgroup_reduce") {
			at.Meeting = subgroupReduce
			if at.Cluster, at.Stride, err = clusters(op, cpuLanes); err != nil {
				return err
			}
		}
		text += fmt.Sprintf(`%%function = func.constant %s : (!llvm.ptr, !llvm.ptr) -> ()
			%%combine = builtin.unrealized_conversion_cast %%function : (!llvm.ptr, !llvm.ptr) -> () to !llvm.ptr
			%%width = arith.constant %d : i64
			`, symbol(d.defineCombiner(op)), cpuLanes)
		store(combineWord, "%combine", "!llvm.ptr")
		store(widthWord, "%width", "i64")
	default:
		text += laneText(self) + sourceText(op) + "\n"
		store(sourceWord, "%source", "i64")
		store(widthWord, "%width", "i64")
	}

	results := ""
	if len(operands) > 0 {
		t := operands[0].Type()
		at.Size = sizeOf(t)
		text += fmt.Sprintf(`%%one = llvm.mlir.constant(1 : i64) : i64
			%%given = llvm.alloca %%one x %[1]s : (i64) -> !llvm.ptr
			%%taken = llvm.alloca %%one x %[1]s : (i64) -> !llvm.ptr
			llvm.store %%in0, %%given : %[1]s, !llvm.ptr
			`, t)
		store(inWord, "%given", "!llvm.ptr")
		store(outWord, "%taken", "!llvm.ptr")
		results = fmt.Sprintf("%%result = llvm.load %%taken : !llvm.ptr -> %[1]s\nreturn %%result : %[1]s", t)
		if len(op.Results()) == 2 {
			results = fmt.Sprintf("%%result = llvm.load %%taken : !llvm.ptr -> %[1]s\nreturn %%result, %%valid : %[1]s, i1", t)
		}
	}
	data, err := binary.Append(nil, binary.NativeEndian, at)
	if err != nil {
		return err
	}
	text += "%site = " + constantText(d.unit, op, string(data)+op.Location().Place().String()+"\x00") + "\n"
	store(siteWord, "%site", "!llvm.ptr")
	d.unit.Define(suspendName, op, func() string { return "llvm.func " + symbol(suspendName) + "()" })
	text += "llvm.call " + symbol(suspendName) + "() : () -> ()\n"
	op.ReplaceWith(op.Splice(text+results, append(operands, position)...)...)
	return nil
}

// laneText defines %lane, the thread's place in its subgroup.
func laneText(position string) string {
	text := ""
	for name, word := range []int{threadWord, threadWord + 1, threadWord + 2, blockSizeWord, blockSizeWord + 1} {
		text += wordText([]string{"%x", "%y", "%z", "%nx", "%ny"}[name], position, word, "i64")
	}
	return text + fmt.Sprintf(`%%plane = arith.muli %%z, %%ny : i64
		%%row = arith.addi %%plane, %%y : i64
		%%before = arith.muli %%row, %%nx : i64
		%%thread = arith.addi %%before, %%x : i64
		%%lanes = arith.constant %d : i64
		%%lane = arith.remui %%thread, %%lanes : i64
		`, cpuLanes)
}

// sourceText defines the %source lane of an exchange, its %width and, if the op has such a result, %valid.
func sourceText(op mlir.Op) string {
	switch {
	case op.Is("gpu.shuffle"):
		wanted := map[string]string{
			"xor": "arith.xori %lane, %offset", "up": "arith.subi %lane, %offset", "down": "arith.addi %lane, %offset",
			"idx": "arith.ori %offset, %offset",
		}[enumCase(op.Attr("mode"))]
		return `%offset = arith.extsi %in1 : i32 to i64
			%width = arith.extsi %in2 : i32 to i64
			%wanted = ` + wanted + ` : i64
			%valid = arith.cmpi ult, %wanted, %width : i64
			%source = arith.select %valid, %wanted, %lane : i64`
	case op.Is("gpu.rotate"):
		return fmt.Sprintf(`%%offset = arith.constant %d : i64
			%%width = arith.constant %d : i64
			%%within = arith.remui %%lane, %%width : i64
			%%first = arith.subi %%lane, %%within : i64
			%%ahead = arith.addi %%lane, %%offset : i64
			%%wrapped = arith.remui %%ahead, %%width : i64
			%%source = arith.addi %%first, %%wrapped : i64
			%%valid = arith.cmpi ult, %%lane, %%width : i64`, op.Attr("offset").Int(), op.Attr("width").Int())
	case len(op.Operands()) == 2:
		return fmt.Sprintf("%%source = arith.extui %%in1 : i32 to i64\n%%width = arith.constant %d : i64", cpuLanes)
	}
	return fmt.Sprintf("%%source = arith.constant -1 : i64\n%%width = arith.constant %d : i64", cpuLanes)
}

// defineCombiner returns the name of a function that adds a value to a reduction's total.
func (d *cpuDevice) defineCombiner(op mlir.Op) string {
	u, t := d.unit, op.Operand(0).Type()
	name := u.FreshName(KernelPrefix + "combine")
	// In the gpu.module, a region keeps the functions that it calls when they are renamed.
	combine := newCombiner(d.module, op, name+".region", d.hostName)("%a", "%b")
	u.Define(name, op, func() string {
		return fmt.Sprintf(`func.func private %[1]s(%%total: !llvm.ptr, %%value: !llvm.ptr) {
			%%a = llvm.load %%total : !llvm.ptr -> %[2]s
			%%b = llvm.load %%value : !llvm.ptr -> %[2]s
			%%c = %[3]s
			llvm.store %%c, %%total : %[2]s, !llvm.ptr
			return
		}`, symbol(name), t, combine)
	})
	return name
}
