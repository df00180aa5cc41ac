package offload

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// isSharedBuffer reports whether op brings a buffer of workgroup memory into a function.
func isSharedBuffer(op mlir.Op) bool {
	return op.Is("memref.get_global", "memref.alloc", "memref.alloca") && isWorkgroup(op.Result(0).Type())
}

// placeSharedMemory gives each workgroup buffer a place in the block's memory. What any kernel of the module may reach
// comes first, and each kernel's own buffers follow that.
func (d *cpuDevice) placeSharedMemory(kernels []*kernel) error {
	for _, op := range d.module.Named("memref.dealloc") {
		if isWorkgroup(op.Operand(0).Type()) {
			op.Erase()
		}
	}
	for _, op := range d.module.Body().Ops() {
		if op.Is("memref.global") && isWorkgroup(op.Attr("type").Type()) {
			d.globals[op.Symbol()] = d.reserve(op.Attr("type").Type())
			op.Erase()
		}
	}
	for _, function := range d.module.Body().Ops() {
		if !function.HasAttr("gpu.kernel") {
			if err := d.placeBuffers(function); err != nil {
				return err
			}
		}
	}
	common := d.shared
	for _, k := range kernels {
		d.shared = common
		if err := d.placeBuffers(k.op); err != nil {
			return err
		}
		k.Shared = d.shared
	}
	return nil
}

func (d *cpuDevice) reserve(t mlir.Type) int64 {
	const alignment = 128
	offset := d.shared
	d.shared += (max(0, bufferSize(t)) + alignment - 1) / alignment * alignment
	return offset
}

func (d *cpuDevice) placeBuffers(function mlir.Op) error {
	for _, op := range slices.DeleteFunc(function.All(), func(op mlir.Op) bool { return !isSharedBuffer(op) }) {
		offset, global := d.globals[op.Attr("name").Text()]
		if !global {
			offset = d.reserve(op.Result(0).Type())
		}
		if err := d.replaceShared(op.Result(0), op, offset); err != nil {
			return err
		}
		op.Erase()
	}
	if !function.Is("gpu.func") {
		return nil
	}

	workgroup, private := attributions(function)
	private = private[:len(private)-1] // the position
	first := function.Body().First()
	for _, buffer := range workgroup {
		if err := d.replaceShared(buffer, first, d.reserve(buffer.Type())); err != nil {
			return err
		}
	}
	for _, buffer := range private {
		t := hostType(function.Context(), buffer.Type())
		if t.Count() == mlir.Dynamic {
			return function.Errorf("a private buffer needs a static shape, and this is %s", t)
		}
		buffer.ReplaceWith(first.Splice(fmt.Sprintf("%%buffer = memref.alloca() : %[1]s\nreturn %%buffer : %[1]s", t))[0])
	}
	for _, buffer := range slices.Backward(slices.Concat(workgroup, private)) {
		function.Body().EraseArg(buffer.Index())
	}
	return nil
}

// replaceShared makes a buffer a view of the block's memory, in front of an op.
func (d *cpuDevice) replaceShared(buffer mlir.Value, before mlir.Op, offset int64) error {
	t := hostType(before.Context(), buffer.Type())
	if err := checkWorkgroupBuffer(before, t); err != nil {
		return err
	}
	position, err := d.position(before)
	if err != nil {
		return err
	}
	word := sharedWord
	if bufferSize(t) == 0 {
		// An empty global is NVIDIA's older way to name dynamic shared memory.
		word, offset = dynamicWord, 0
	}
	buffer.ReplaceWith(before.Splice(wordText("%base", "%in0", word, "!llvm.ptr")+fmt.Sprintf(`
		%%pointer = llvm.getelementptr inbounds %%base[%d] : (!llvm.ptr) -> !llvm.ptr, i8
		%%bytes = arith.constant %d : i64`, offset, bufferSize(t))+viewText(t, "")+"return %view : "+t.String(), position)[0])
	return nil
}
