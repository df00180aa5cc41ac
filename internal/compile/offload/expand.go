package offload

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// threadText defines the indices %thread and %threads, a thread's number in its block and the block's size, and %lane,
// %subgroup and %subgroups for subgroups of that many %lanes.
func threadText(lanes int64) string {
	return fmt.Sprintf(`%%lanes = arith.constant %d : index
		%%x = gpu.thread_id x
		%%y = gpu.thread_id y
		%%z = gpu.thread_id z
		%%nx = gpu.block_dim x
		%%ny = gpu.block_dim y
		%%nz = gpu.block_dim z
		%%plane = arith.muli %%z, %%ny : index
		%%row = arith.addi %%plane, %%y : index
		%%before = arith.muli %%row, %%nx : index
		%%thread = arith.addi %%before, %%x : index
		%%area = arith.muli %%nx, %%ny : index
		%%threads = arith.muli %%area, %%nz : index
		%%lane = arith.remui %%thread, %%lanes : index
		%%subgroup = arith.divui %%thread, %%lanes : index
		%%subgroups = arith.ceildivui %%threads, %%lanes : index
		`, lanes)
}

// expandIDs rewrites the ids that follow from others, for a device whose subgroups have that many lanes.
func expandIDs(module mlir.Op, lanes int64) {
	for _, op := range module.Named("gpu.global_id") {
		op.Rewrite(fmt.Sprintf(`%%block = gpu.block_id %[1]s
			%%size = gpu.block_dim %[1]s
			%%thread = gpu.thread_id %[1]s
			%%before = arith.muli %%block, %%size : index
			%%id = arith.addi %%before, %%thread : index
			return %%id : index`, enumCase(op.Attr("dimension"))))
	}
	ids := map[string]string{"gpu.lane_id": "%lane", "gpu.subgroup_id": "%subgroup", "gpu.subgroup_size": "%lanes", "gpu.num_subgroups": "%subgroups"}
	for _, op := range module.Find(func(name string) bool { return ids[name] != "" }) {
		op.Rewrite(threadText(lanes) + "return " + ids[op.Name()] + " : index")
	}
}

// prepareKernels does what all devices need, and refuses what none can run.
func prepareKernels(module mlir.Op) error {
	for _, op := range module.Find(isGPU) {
		switch {
		case strings.HasPrefix(op.Name(), "gpu.cluster_"):
			return op.Errorf("clusters are not supported")
		case op.Is("gpu.warp_execute_on_lane_0"):
			return op.Errorf("'%s' is not supported; distribute it over the lanes first", op.Name())
		case op.Is("gpu.subgroup_broadcast"):
			t := op.Result(0).Type()
			if t.IsIndex() {
				splitExchange(op)
			} else if t.IsShaped() && (!t.IsVector() || len(t.Shape()) != 1) || !t.Elem().IsInteger() && !t.Elem().IsFloat() {
				return op.Errorf("'%s' takes an integer, an index, a float or a vector of one dimension, and has %s", op.Name(), t)
			}
		}
	}
	return nil
}

// splitExchange replaces an op that moves a value between lanes by one for each 32 bits of it.
func splitExchange(op mlir.Op) {
	t := op.Result(0).Type()
	cast, integers, bits := "arith.bitcast", fmt.Sprint("i", t.Elem().Bits()), int64(t.Elem().Bits())
	if t.IsIndex() {
		cast = "arith.index_cast"
	} else if t.IsVector() {
		integers, bits = fmt.Sprintf("vector<%dx%s>", t.Count(), integers), bits*t.Count()
	}
	count := (bits + 31) / 32
	widen, narrow := "arith.extui", "arith.trunci"
	if bits == 32*count {
		widen, narrow = "arith.bitcast", "arith.bitcast"
	}
	words := op.Splice(fmt.Sprintf(`%%integers = %[1]s %%in0 : %[2]s to %[3]s
		%%bits = llvm.bitcast %%integers : %[3]s to i%[4]d
		%%padded = %[5]s %%bits : i%[4]d to i%[6]d
		%%vector = llvm.bitcast %%padded : i%[6]d to vector<%[7]dxi32>
		`, cast, t, integers, bits, widen, 32*count, count)+
		each(count, "%%word%[1]d = vector.extract %%vector[%[1]d] : i32 from "+fmt.Sprintf("vector<%dxi32>\n", count))+
		"return "+mlir.Names("%word", int(count))+" : i32"+strings.Repeat(", i32", int(count-1)), op.Operand(0))

	var results []mlir.Value
	for i, word := range words {
		part := op.CloneBefore(op)
		part.SetOperand(0, word)
		part.Result(0).SetType(word.Type())
		words[i], results = part.Result(0), part.Results()
	}
	results[0] = op.Splice(fmt.Sprintf(`%%vector = vector.from_elements %[8]s : vector<%[7]dxi32>
		%%padded = llvm.bitcast %%vector : vector<%[7]dxi32> to i%[6]d
		%%bits = %[5]s %%padded : i%[6]d to i%[4]d
		%%integers = llvm.bitcast %%bits : i%[4]d to %[3]s
		%%value = %[1]s %%integers : %[3]s to %[2]s
		return %%value : %[2]s`, cast, t, integers, bits, narrow, 32*count, count, mlir.Names("%in", len(words))), words...)[0]
	op.ReplaceWith(results...)
}

// each repeats a format for each number below count.
func each(count int64, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// A combiner gives the text of an op that combines two values of a reduction.
type combiner func(a, b string) string

// newCombiner makes a reduction's region, if it has one, a function of the gpu.module, which calls know as rename says.
func newCombiner(module, op mlir.Op, name string, rename func(mlir.Op) string) combiner {
	t := op.Operand(0).Type()
	if op.HasAttr("op") {
		kind := enumCase(op.Attr("op"))
		switch kind {
		case "add", "mul", "and", "or", "xor":
			kind += map[bool]string{true: "f", false: "i"}[t.Elem().IsFloat()]
		}
		return func(a, b string) string { return fmt.Sprintf("arith.%s %s, %s : %s", kind, a, b, t) }
	}
	function := module.Append(fmt.Sprintf("func.func private %s(%[2]s, %[2]s) -> %[2]s", symbol(name), t), op.Location())[0]
	function.Regions()[0].TakeBody(op.Regions()[0])
	for _, yield := range function.Named("gpu.yield") {
		yield.Insert("func.return", yield.Operands())
		yield.Erase()
	}
	return func(a, b string) string {
		return fmt.Sprintf("func.call %s(%s, %s) : (%[4]s, %[4]s) -> %[4]s", symbol(rename(function)), a, b, t)
	}
}

// clusters returns how many lanes a reduction combines in a subgroup, and how far apart they are.
func clusters(op mlir.Op, lanes int64) (size, stride int64, err error) {
	size, stride = lanes, 1
	if op.HasAttr("cluster_size") {
		size = op.Attr("cluster_size").Int()
	}
	if op.HasAttr("cluster_stride") {
		stride = op.Attr("cluster_stride").Int()
	}
	if size*stride > lanes {
		err = op.Errorf("a cluster of %d lanes that are %d apart does not fit in the device's subgroup of %d", size, stride, lanes)
	}
	return size, stride, err
}
