package tune

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// site is code that will be spliced into the module, and that turns the module's values into those of kernels.
type site struct {
	*kernel.Builder
	inputs []mlir.Value
}

// newSite starts the code that is to do op's work.
func newSite(library *kernel.Library, op mlir.Op) *site {
	purpose := strings.TrimPrefix(op.Name(), op.Dialect()+".")
	// Fills and copies are so alike that all functions share them.
	if function := op.Enclosing("func.func", "llvm.func", "async.func"); !function.IsNull() && !op.Is("linalg.fill", "memref.copy") {
		purpose = function.Symbol() + "." + purpose
	}
	return &site{Builder: library.Site(purpose)}
}

// input is v's name in the site's text.
func (s *site) input(v mlir.Value) string {
	if !slices.Contains(s.inputs, v) {
		s.inputs = append(s.inputs, v)
	}
	return "%in" + strconv.Itoa(slices.Index(s.inputs, v))
}

func (s *site) scalar(v mlir.Value) kernel.Value { return s.Given(s.input(v), elemOf(v.Type())) }

func (s *site) size(memref mlir.Value, dim int) kernel.Value {
	if size := memref.Type().Shape()[dim]; size != mlir.Dynamic {
		return kernel.Int(size)
	}
	return s.Dim(s.input(memref), memref.Type().String(), dim)
}

// layout gives a memref's strides and offset.
func (s *site) layout(memref mlir.Value) (strides []kernel.Value, offset kernel.Value) {
	t := memref.Type()
	static, staticOffset, _ := t.Strides()
	strides = make([]kernel.Value, len(static))
	if t.HasIdentityLayout() {
		// Strides that are products of the sizes show which loops can merge.
		stride := kernel.Int(1)
		for i := len(strides) - 1; i >= 0; i-- {
			if strides[i] = stride; i > 0 {
				stride = s.Mul(stride, s.size(memref, i))
			}
		}
		return strides, kernel.Int(0)
	}
	dynamic := s.Layout(s.input(memref), t.String(), elemOf(t), len(static))
	part := func(n int64, dim int) kernel.Value {
		if n == mlir.Dynamic {
			return dynamic(dim)
		}
		return kernel.Int(n)
	}
	for i, stride := range static {
		strides[i] = part(stride, i)
	}
	return strides, part(staticOffset, -1)
}

// operand describes o to the kernel of an op with so many loops.
func (s *site) operand(o operand, loops int) kernel.Operand {
	described := kernel.Operand{Elem: o.elem(), Strides: slices.Repeat([]kernel.Value{kernel.Int(0)}, loops)}
	strides, offset := []kernel.Value{kernel.Int(1)}, kernel.Int(0)
	if o.isShaped() {
		strides, offset = s.layout(o.value)
	}
	for dim, l := range o.at {
		offset = s.Add(offset, s.Mul(strides[dim], kernel.Int(l.Constant)))
		for loop, factor := range l.Factors {
			described.Strides[loop] = s.Add(described.Strides[loop], s.Mul(strides[dim], kernel.Int(factor)))
		}
	}
	switch {
	case o.isShaped():
		described.Kind, described.Base = kernel.Buffer, s.Address(s.input(o.value), o.value.Type().String(), o.elem(), offset)
	case o.isCounter():
		described.Kind, described.Base = kernel.Counter, offset
	default:
		described.Kind, described.Base = kernel.Uniform, s.scalar(o.value)
	}
	return described
}
