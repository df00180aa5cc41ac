package offload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// KernelPrefix starts the name of all that comes out of a gpu.module on the CPU device.
const KernelPrefix = "mlirjit.kernel."

const cpuLanes = 32

// The words of a gpu_position, as internal/run/device/cpu/cpu.h has it.
const (
	threadWord      = 0
	blockWord       = 3
	blockSizeWord   = 6
	gridSizeWord    = 9
	sharedWord      = 12
	dynamicWord     = 13
	dynamicSizeWord = 14
	selfWord        = 15
)

// A cpuDevice turns the functions of a gpu.module into the host's. One that needs to know its thread gets a last
// parameter, which points to a gpu_position.
type cpuDevice struct {
	unit *stage.Unit

	// Of the gpu.module at hand:
	module    mlir.Op
	positions map[mlir.Op]mlir.Value
	order     map[mlir.Op]int64
	// shared is the end of the workgroup memory that has been given out, and globals the offset of each global in it.
	shared  int64
	globals map[string]int64
}

func (d *cpuDevice) compile(module mlir.Op, kernels []*kernel) ([]byte, error) {
	d.module, d.positions, d.shared, d.globals = module, map[mlir.Op]mlir.Value{}, 0, map[string]int64{}
	if err := d.refuseForeignOps(); err != nil {
		return nil, err
	}
	expandIDs(module, cpuLanes)
	d.addPositions()
	if err := d.placeSharedMemory(kernels); err != nil {
		return nil, err
	}
	for _, k := range kernels {
		k.Cost, k.Block = cost(k.op), k.op.Attr("known_block_size").Ints()
		k.Function = d.hostName(k.op)
	}
	d.order = programOrder(module, kernels)
	for _, op := range module.Find(func(name string) bool { return isGPU(name) && name != "gpu.yield" }) {
		if err := d.lower(op); err != nil {
			return nil, err
		}
	}
	d.moveToHost()
	return nil, nil
}

func (d *cpuDevice) refuseForeignOps() error {
	for _, op := range d.module.All() {
		switch {
		case slices.Contains([]string{"nvvm", "nvgpu"}, op.Dialect()):
			return op.Errorf("'%s' runs only on the cuda device", op.Name())
		case slices.Contains([]string{"rocdl", "amdgpu"}, op.Dialect()):
			return op.Errorf("'%s' runs only on the hip device", op.Name())
		case op.Is("llvm.mlir.global") && op.HasAttr("addr_space") && op.Attr("addr_space").Int() == 3,
			op.Is("llvm.func") && op.HasAttr("gpu.kernel"):
			return op.Errorf("this kernel code is already lowered for a GPU, and the CPU device cannot run it")
		}
	}
	return nil
}

// addPositions gives the parameter to each kernel, and to each function that needs it for itself or for a callee.
func (d *cpuDevice) addPositions() {
	pointer := d.module.Context().Type("!llvm.ptr")
	calls := map[string][]mlir.Op{}
	for _, call := range d.module.Named("func.call") {
		calls[call.Attr("callee").Text()] = append(calls[call.Attr("callee").Text()], call)
	}
	var give func(function mlir.Op) mlir.Value
	give = func(function mlir.Op) mlir.Value {
		if position, given := d.positions[function]; given || function.IsNull() {
			return position
		}
		// A gpu.func's attributions stay in front of it until they have been replaced.
		d.positions[function] = function.Body().AddArg(pointer)
		for _, call := range calls[function.Symbol()] {
			if position := give(call.Enclosing("gpu.func", "func.func")); !position.IsNull() {
				call.SetOperands(append(call.Operands(), position)...)
			}
		}
		return d.positions[function]
	}
	for _, op := range d.module.All() {
		switch {
		case op.Is("gpu.func"):
			give(op)
		case op.Dialect() == "gpu" && !op.Is("gpu.printf"), isSharedBuffer(op):
			give(op.Enclosing("gpu.func", "func.func"))
		}
	}
}

// position returns the gpu_position that op can see, or an error.
func (d *cpuDevice) position(op mlir.Op) (mlir.Value, error) {
	position := d.positions[op.Enclosing("gpu.func", "func.func")]
	if position.IsNull() {
		return position, op.Errorf("on the CPU device '%s' must stand in a gpu.func or a func.func", op.Name())
	}
	return position, nil
}

// wordText defines a value as a word of the structure at a pointer.
func wordText(value, pointer string, word int, t string) string {
	return fmt.Sprintf("%[1]s.at = llvm.getelementptr inbounds %[2]s[%[3]d] : (!llvm.ptr) -> !llvm.ptr, i64\n"+
		"%[1]s = llvm.load %[1]s.at : !llvm.ptr -> %[4]s\n", value, pointer, word, t)
}

func (d *cpuDevice) lower(op mlir.Op) error {
	switch op.Name() {
	case "gpu.module", "gpu.func":
		return nil
	case "gpu.return":
		op.Insert("func.return", op.Operands())
		op.Erase()
		return nil
	case "gpu.printf":
		lowerPrintf(d.unit, op)
		return nil
	}
	position, err := d.position(op)
	if err != nil {
		return err
	}
	words := map[string]int{"gpu.thread_id": threadWord, "gpu.block_id": blockWord, "gpu.block_dim": blockSizeWord, "gpu.grid_dim": gridSizeWord}
	if word, isID := words[op.Name()]; isID {
		word += strings.Index("xyz", enumCase(op.Attr("dimension")))
		op.ReplaceWith(op.Splice(wordText("%word", "%in0", word, "i64")+
			"%id = arith.index_cast %word : i64 to index\nreturn %id : index", position)...)
		return nil
	}
	switch op.Name() {
	case "gpu.dynamic_shared_memory":
		t := hostType(op.Context(), op.Result(0).Type())
		op.ReplaceWith(op.Splice(wordText("%pointer", "%in0", dynamicWord, "!llvm.ptr")+wordText("%bytes", "%in0", dynamicSizeWord, "i64")+
			"%size = arith.index_cast %bytes : i64 to index"+viewText(t, "%size")+"return %view : "+t.String(), position)...)
		return nil
	case "gpu.barrier", "gpu.all_reduce", "gpu.subgroup_reduce", "gpu.shuffle", "gpu.rotate", "gpu.subgroup_broadcast":
		return d.lowerMeeting(op, position)
	}
	return op.Errorf("the CPU device cannot run '%s'", op.Name())
}

// cost estimates the cycles of one thread, to decide whether a launch is worth waking other cores for.
func cost(function mlir.Op) int64 {
	const loop, most = 64, 1 << 20
	total := int64(0)
	for _, op := range function.All() {
		weight := int64(1)
		switch {
		case op.Is("func.call", "llvm.call"), op.Dialect() == "linalg", op.Dialect() == "cf" && !op.Is("cf.assert"):
			weight = loop * loop
		case op.Dialect() == "math", op.Dialect() == "gpu" && len(op.Operands()) > 0, op.Is("gpu.barrier"):
			weight = loop
		}
		for outer := op.Parent(); function.Contains(outer) && weight < most; outer = outer.Parent() {
			if outer.Is("scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for", "affine.parallel") {
				weight *= loop
			}
		}
		total += weight
	}
	// Several ops run in a cycle, and most kernels are vectorised.
	return min(total/16+1, most)
}

func (d *cpuDevice) hostName(op mlir.Op) string {
	return KernelPrefix + d.module.Symbol() + "." + op.Symbol()
}

// moveToHost empties the gpu.module. Its definitions get names of their own; its declarations are the host's imports.
func (d *cpuDevice) moveToHost() {
	u, ctx := d.unit, d.module.Context()
	isDeclaration := func(op mlir.Op) bool { return op.Is("func.func", "llvm.func") && op.Body().IsNull() }
	for _, op := range d.module.Body().Ops() {
		if op.Symbol() != "" && !isDeclaration(op) {
			op.Rename(d.hostName(op))
		}
	}
	for _, op := range d.module.Body().Ops() {
		if isDeclaration(op) && !u.Symbol(op.Symbol()).IsNull() {
			continue
		}
		if _, positioned := d.positions[op]; !positioned {
			op.MoveToEnd(u.Module.Body())
			if op.Is("func.func", "memref.global") {
				op.SetAttr("sym_visibility", ctx.StringAttr("private"))
			}
			continue
		}
		_, results := op.Attr("function_type").Type().Signature()
		text := fmt.Sprintf("func.func private %s%s", symbol(op.Symbol()), ctx.FunctionType(mlir.TypesOf(op.Body().Args()), results))
		u.Module.Append(text, op.Location())[0].Regions()[0].TakeBody(op.Regions()[0])
	}
}
