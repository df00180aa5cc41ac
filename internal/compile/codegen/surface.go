package codegen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

const cInterfacePrefix = "_mlir_ciface_"

// Surface is what a module shows to the host, read before lowering blurs its types.
type Surface struct {
	Functions []artifact.Function
	hosts     []artifact.Host
	// exported holds the symbols that must stay although nothing in the module may use them.
	exported map[string]bool
	// named holds the functions that the source names, which mean what the source or the host says and not what libc does.
	named        map[string]bool
	plainBuffers bool
}

// ReadSurface lists the module's functions, and marks them so that lowering keeps the promises of the calling convention.
func ReadSurface(u *stage.Unit) *Surface {
	s := &Surface{exported: map[string]bool{}, named: map[string]bool{}, plainBuffers: hasPlainBuffers(u)}
	called := map[string]bool{}
	for _, call := range u.Module.Named("func.call", "llvm.call", "async.call") {
		called[call.Attr("callee").Text()] = true
	}
	for _, op := range u.Module.Body().Ops() {
		visibility := op.Attr("sym_visibility").Text()
		public := visibility == "" || visibility == "public"
		s.exported[op.Symbol()] = public
		if op.Is("func.func", "llvm.func", "async.func") {
			s.named[op.Symbol()] = true
			s.addFunction(op, public, called[op.Symbol()], u.Options)
		}
	}
	return s
}

// hasPlainBuffers reports whether the source has no way to store an address, or to give a buffer to another thread for good.
func hasPlainBuffers(u *stage.Unit) bool {
	return u.Options.Pipeline == "" &&
		!u.Has("llvm", "ptr", "async", "gpu", "omp", "sparse_tensor", "builtin.unrealized_conversion_cast", "memref.extract_aligned_pointer_as_index") &&
		!u.HasType(func(t mlir.Type) bool { return t.Elem().IsMemRef() || t.Elem().Dialect() == "llvm" })
}

func (s *Surface) addFunction(op mlir.Op, public, called bool, options protocol.Options) {
	name, functionType := op.Symbol(), op.Attr("function_type").Type()
	params, results := functionType.Signature()
	signature := artifact.Signature{Params: describeAll(params), Results: describeAll(results)}
	obstacle := whyUncallable(signature)
	if op.Is("llvm.func") && strings.Contains(functionType.String(), "...") {
		obstacle = "it takes a variable number of arguments"
	}
	linkage := op.Attr("linkage").String()
	local := strings.Contains(linkage, "internal") || strings.Contains(linkage, "private")

	switch {
	case op.Body().IsNull():
		if options.Runner == nil {
			s.hosts = append(s.hosts, artifact.Host{Name: name, Signature: signature, Symbol: name, Uncallable: obstacle})
		}
		return
	case options.Runner != nil:
		public, obstacle = !local, whyUncallable(signature)
		if local {
			obstacle = "it has internal linkage"
		} else if len(params) > 0 {
			obstacle = "it has parameters"
		}
	case local, !public && (called || len(params) > 0):
		return
	case !public:
		// Nothing calls it, so it can only be meant as an entry point.
		op.RemoveAttr("sym_visibility")
	}
	s.exported[name] = !local
	s.Functions = append(s.Functions, artifact.Function{Name: name, Signature: signature, Private: !public, Uncallable: obstacle})
	if options.Emit == protocol.EmitStandalone && len(results) == 1 && results[0].Bits() == 1 && !results[0].IsShaped() {
		// C's bool is a whole byte.
		op.SetAttr("res_attrs", op.Context().Attr("[{llvm.zeroext}]"))
	}
	if op.Is("func.func") {
		protectTensorArguments(op, params)
		if options.Emit == protocol.EmitStandalone && public {
			op.Mark("llvm.emit_c_interface")
			s.exported[cInterfacePrefix+name] = true
		}
	}
}

// protectTensorArguments stops bufferization from reusing the caller's memory.
func protectTensorArguments(function mlir.Op, params []mlir.Type) {
	if !slices.ContainsFunc(params, mlir.Type.IsTensor) {
		return
	}
	readOnly := function.Context().Attr("false")
	for i, param := range params {
		if param.IsTensor() && param.Encoding().IsNull() {
			function.SetArgAttr(i, "bufferization.writable", readOnly)
		}
	}
}

func whyUncallable(signature artifact.Signature) string {
	for _, t := range slices.Concat(signature.Params, signature.Results) {
		if t.Kind == artifact.Opaque {
			return fmt.Sprintf("a value of type %s cannot cross to or from the host", t)
		}
	}
	return ""
}

func describeAll(types []mlir.Type) []artifact.Type {
	var described []artifact.Type
	for _, t := range types {
		described = append(described, describe(t))
	}
	return described
}

func describe(t mlir.Type) artifact.Type {
	elem, ok := describeScalar(t.Elem())
	described := artifact.Type{Kind: artifact.ScalarKind, Elem: elem, Shape: t.Shape(), Unranked: t.IsShaped() && !t.IsRanked()}
	switch {
	case t.IsTensor():
		described.Kind, ok = artifact.Tensor, ok && t.Encoding().IsNull()
	case t.IsMemRef():
		described.Kind = artifact.MemRef
		if ok && t.IsRanked() && !t.HasIdentityLayout() {
			described.Layout = new(artifact.Layout)
			described.Layout.Strides, described.Layout.Offset, ok = t.Strides()
		}
	case t.IsShaped():
		ok = false
	}
	if !ok {
		return artifact.Type{Kind: artifact.Opaque, Text: t.String()}
	}
	return described
}

func describeScalar(t mlir.Type) (scalar artifact.Scalar, ok bool) {
	scalar.Bits = t.Bits()
	switch text := t.String(); {
	case t.IsSigned():
		scalar.Class = artifact.Signed
	case t.IsUnsigned():
		scalar.Class = artifact.Unsigned
	case t.IsInteger():
		scalar.Class = artifact.Signless
	case t.IsIndex():
		scalar.Class = artifact.Index
	case text == "f16", text == "f32", text == "f64":
		scalar.Class = artifact.Float
	case text == "bf16":
		scalar.Class = artifact.BFloat
	case text == "complex<f32>", text == "complex<f64>":
		scalar.Class = artifact.Complex
	case text == "!llvm.ptr":
		scalar = artifact.Scalar{Class: artifact.Pointer, Bits: 64}
	}
	return scalar, scalar.Class != "" && 0 < scalar.Bits && scalar.Bits <= 128
}
