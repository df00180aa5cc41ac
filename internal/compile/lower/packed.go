package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// isPacked reports whether a vector of t holds its elements closer together than a buffer does.
func isPacked(t mlir.Type) bool {
	bits := t.Bits()
	return (t.IsInteger() || isSmallFloat(t)) && (bits < 8 || bits&(bits-1) != 0)
}

func hasUnpackedElements(u *stage.Unit) bool {
	return u.Has("vector") && u.HasType(func(t mlir.Type) bool { return t.IsMemRef() && isPacked(t.Elem()) })
}

// widenAccesses makes vector accesses to buffers of packed types move the bytes that each element really has.
func widenAccesses(u *stage.Unit) error {
	ctx := u.Module.Context()
	ctx.LoadDialect("arith")
	for _, op := range inDialects(u, "vector") {
		operands := op.Operands()
		at := slices.IndexFunc(operands, func(v mlir.Value) bool { return v.Type().IsMemRef() })
		if at < 0 || op.Is("vector.type_cast") || !isPacked(operands[at].Type().Elem()) {
			continue
		}
		buffer := operands[at].Type()
		elem, narrow := buffer.Elem(), ctx.Type(fmt.Sprint("i", buffer.Elem().Bits()))
		bits := 8
		for bits < elem.Bits() {
			bits *= 2
		}
		wide := ctx.Type(fmt.Sprint("i", bits))
		op.SetOperand(at, reinterpret(op, operands[at], ctx.Type(strings.Replace(buffer.String(), elem.String(), wide.String(), 1))))

		// The operand that holds elements: what is written, or what a read gives where it reads nothing.
		data := len(operands) - 1
		switch {
		case op.Is("vector.load"):
			data = -1
		case at == 1:
			data = 0
		case op.Is("vector.transfer_read"):
			data = 1 + len(buffer.Shape())
		}
		if data >= 0 {
			t := operands[data].Type()
			op.SetOperand(data, op.Convert("arith.extui", reinterpret(op, operands[data], t.WithElem(narrow)), t.WithElem(wide)))
		}
		for _, result := range op.Results() {
			t := result.Type()
			retype(result, t.WithElem(wide), func(before mlir.Op) mlir.Value {
				return reinterpret(before, before.Convert("arith.trunci", result, t.WithElem(narrow)), t)
			})
		}
	}
	return nil
}
