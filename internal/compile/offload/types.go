package offload

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

const (
	tokenType      = "!gpu.async.token"
	workgroupSpace = "#gpu.address_space<workgroup>"
)

// sizeOf is the distance in bytes between neighbours of type t in a buffer, or 0 if it is not known.
func sizeOf(t mlir.Type) int64 {
	powerOfTwo := func(width int64) int64 { return 1 << bits.Len64(uint64(max(width+7, 8)/8-1)) }
	switch shape := t.Shape(); {
	case t.IsVector() && len(shape) > 0:
		last := shape[len(shape)-1]
		return t.Count() / last * powerOfTwo(last*int64(t.Elem().Bits()))
	case t.IsVector():
		return sizeOf(t.Elem())
	case t.IsComplex():
		return 2 * sizeOf(t.Part())
	case t.Bits() > 128:
		return int64(t.Bits()+127) / 128 * 16
	case t.Bits() > 0:
		return powerOfTwo(int64(t.Bits()))
	case strings.HasPrefix(t.String(), "!llvm.ptr"), strings.HasPrefix(t.String(), "!ptr.ptr"):
		return 8
	}
	return 0
}

// bufferSize is the bytes of a memref, and is negative unless its type alone says how they lie.
func bufferSize(t mlir.Type) int64 {
	if !t.IsMemRef() || t.Count() == mlir.Dynamic || !t.HasIdentityLayout() || sizeOf(t.Elem()) == 0 {
		return -1
	}
	return t.Count() * sizeOf(t.Elem())
}

func inGPUSpace(t mlir.Type) bool {
	return t.IsMemRef() && !t.MemorySpace().IsNull() && t.MemorySpace().Dialect() == "gpu"
}

func checkWorkgroupBuffer(op mlir.Op, t mlir.Type) error {
	if bufferSize(t) < 0 {
		return op.Errorf("a workgroup buffer needs a static shape and the identity layout, and this is %s", t)
	}
	return nil
}

func isWorkgroup(t mlir.Type) bool {
	space := t.MemorySpace()
	return space.String() == workgroupSpace || !space.IsNull() && space.IsInteger() && space.Int() == 3
}

// hostType is t as the host knows it: all memory is in one space, and a token is a pointer to a stream.
func hostType(ctx mlir.Context, t mlir.Type) mlir.Type {
	text := t.String()
	switch {
	case t.IsMemRef() && !t.MemorySpace().IsNull():
		return ctx.Type(text[:strings.LastIndex(text, ",")] + ">")
	case strings.HasPrefix(text, "("):
		params, results := t.Signature()
		for _, list := range [][]mlir.Type{params, results} {
			for i := range list {
				list[i] = hostType(ctx, list[i])
			}
		}
		return ctx.FunctionType(params, results)
	case strings.Contains(text, tokenType):
		return ctx.Type(strings.ReplaceAll(text, tokenType, "!llvm.ptr"))
	}
	return t
}

// retype gives everything in root its hostType.
func retype(root mlir.Op) {
	known := map[mlir.Type]mlir.Type{}
	convert := func(t mlir.Type) mlir.Type {
		if _, seen := known[t]; !seen {
			known[t] = hostType(root.Context(), t)
		}
		return known[t]
	}
	for _, op := range root.All() {
		values := op.Results()
		for _, region := range op.Regions() {
			for _, block := range region.Blocks() {
				values = append(values, block.Args()...)
			}
		}
		for _, v := range values {
			v.SetType(convert(v.Type()))
		}
		switch {
		case op.Is("func.func", "async.func"):
			op.SetAttr("function_type", mlir.TypeAttr(convert(op.Attr("function_type").Type())))
		case op.Is("memref.global"):
			op.SetAttr("type", mlir.TypeAttr(convert(op.Attr("type").Type())))
		}
	}
}

// viewText defines %view, a memref of type t and the given dynamic sizes over the %bytes (an i64) at %pointer. It is
// marked as a global is, so that the engine never frees one that a function returns.
func viewText(t mlir.Type, sizes string) string {
	const descriptor = "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>"
	return fmt.Sprintf(`
		%%d0 = llvm.mlir.zero : %[1]s
		%%mark = llvm.mlir.constant(%[2]d : i64) : i64
		%%unowned = llvm.inttoptr %%mark : i64 to !llvm.ptr
		%%stride = llvm.mlir.constant(1 : i64) : i64
		%%d1 = llvm.insertvalue %%unowned, %%d0[0] : %[1]s
		%%d2 = llvm.insertvalue %%pointer, %%d1[1] : %[1]s
		%%d3 = llvm.insertvalue %%bytes, %%d2[3, 0] : %[1]s
		%%d4 = llvm.insertvalue %%stride, %%d3[4, 0] : %[1]s
		%%raw = builtin.unrealized_conversion_cast %%d4 : %[1]s to memref<?xi8>
		%%start = arith.constant 0 : index
		%%view = memref.view %%raw[%%start][%[3]s] : memref<?xi8> to %[4]s
		`, descriptor, int64(artifact.StaticBuffer), sizes, t)
}

// enumCase is the case of an enumeration's attribute: "x" of #gpu<dim x>.
func enumCase(a mlir.Attr) string {
	text := strings.TrimSuffix(a.String(), ">")
	return text[strings.LastIndexAny(text, " <")+1:]
}
