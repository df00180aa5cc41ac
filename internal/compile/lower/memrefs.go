package lower

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/offload"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// hasMemorySpaces leaves out modules in which a space means something: to a device, or to the pointers made from a memref.
func hasMemorySpaces(u *stage.Unit) bool {
	if u.Has("gpu", "ptr", "builtin.unrealized_conversion_cast") {
		return false
	}
	return u.HasType(func(t mlir.Type) bool { return t.IsMemRef() && !t.MemorySpace().IsNull() }) ||
		anyOp(u, "bufferization.alloc_tensor", func(op mlir.Op) bool { return op.HasAttr("memory_space") })
}

func dropMemorySpaces(u *stage.Unit) error {
	plain := func(types []mlir.Type) []mlir.Type {
		for i, t := range types {
			types[i] = t.InDefaultSpace()
		}
		return types
	}
	for _, op := range u.Module.All() {
		values := op.Results()
		for _, region := range op.Regions() {
			for _, block := range region.Blocks() {
				values = append(values, block.Args()...)
			}
		}
		for _, v := range values {
			v.SetType(v.Type().InDefaultSpace())
		}
		switch op.Name() {
		case "func.func", "async.func":
			params, results := op.Attr("function_type").Type().Signature()
			op.SetAttr("function_type", mlir.TypeAttr(op.Context().FunctionType(plain(params), plain(results))))
		case "memref.global":
			op.SetAttr("type", mlir.TypeAttr(op.Attr("type").Type().InDefaultSpace()))
		case "memref.memory_space_cast":
			op.ReplaceWith(op.Operand(0))
		case "bufferization.alloc_tensor":
			// An inherent attribute can only be overwritten, and 0 is the default space.
			op.SetAttr("memory_space", op.Context().Attr("0"))
		}
	}
	return nil
}

func isStridedAllocation(op mlir.Op) bool {
	t := op.Result(0).Type()
	if t.HasIdentityLayout() || t.Count() == mlir.Dynamic {
		return false
	}
	strides, offset, strided := t.Strides()
	return strided && offset >= 0 && !slices.ContainsFunc(strides, func(stride int64) bool { return stride < 0 })
}

func needsMemRefsExpanded(u *stage.Unit) bool {
	return u.Has("memref.atomic_rmw", "memref.generic_atomic_rmw") ||
		u.HasType(func(t mlir.Type) bool { return t.IsMemRef() && t.IsRanked() && !t.HasIdentityLayout() }) &&
			(anyOp(u, "memref.alloc", isStridedAllocation) || anyOp(u, "memref.alloca", isStridedAllocation))
}

func expandMemRefs(u *stage.Unit) error {
	u.Module.Context().LoadDialect("arith")
	offload.ExpandAtomics(u.Module)
	for _, op := range u.Module.Named("memref.alloc", "memref.alloca") {
		if isStridedAllocation(op) {
			allocateFlat(op)
		}
	}
	return nil
}

// allocateFlat makes a buffer with gaps a view of one without.
func allocateFlat(op mlir.Op) {
	buffer := op.Result(0)
	t := buffer.Type()
	strides, offset, _ := t.Strides()
	length := offset + 1
	for dim, size := range t.Shape() {
		length += max(size-1, 0) * strides[dim]
	}
	flat := op.Context().Type(fmt.Sprintf("memref<%dx%s>", length, t.Elem()))
	retype(buffer, flat, func(before mlir.Op) mlir.Value {
		return before.Splice(fmt.Sprintf("%%view = memref.reinterpret_cast %%in0 to offset: [%d], sizes: [%s], strides: [%s] : %s to %s\nreturn %%view : %[5]s",
			offset, joined(t.Shape(), ", "), joined(strides, ", "), flat, t), buffer)[0]
	})
}
