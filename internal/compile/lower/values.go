package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// This file makes the small values that several passes need, in front of an op.

func constantIndex(before mlir.Op, n int64) mlir.Value {
	return before.Splice(fmt.Sprintf("%%n = arith.constant %d : index\nreturn %%n : index", n))[0]
}

// sizeOf returns one size of a tensor or a memref.
func sizeOf(before mlir.Op, buffer mlir.Value, dim int) mlir.Value {
	if size := buffer.Type().Shape()[dim]; size != mlir.Dynamic {
		return constantIndex(before, size)
	}
	return before.Splice(fmt.Sprintf("%%size = %s.dim %%in0, %%in1 : %s\nreturn %%size : index", dialectOf(buffer.Type()), buffer.Type()),
		buffer, constantIndex(before, int64(dim)))[0]
}

// dialectOf is the dialect whose ops work on a tensor or a memref of type t.
func dialectOf(t mlir.Type) string {
	if t.IsTensor() {
		return "tensor"
	}
	return "memref"
}

// mixed returns a list of op's that is part attribute and part operands.
func mixed(op mlir.Op, attribute string, dynamic []mlir.Value) []mlir.Value {
	var values []mlir.Value
	for _, n := range op.Attr(attribute).Ints() {
		if n == mlir.Dynamic {
			values, dynamic = append(values, dynamic[0]), dynamic[1:]
		} else {
			values = append(values, constantIndex(op, n))
		}
	}
	return values
}

// reinterpret gives v a type that has the same form in the llvm dialect. The cast vanishes in the last stage.
func reinterpret(before mlir.Op, v mlir.Value, as mlir.Type) mlir.Value {
	return before.Convert("builtin.unrealized_conversion_cast", v, as)
}

// callOnElements calls a function of one scalar on v or, if v is a vector, on each of its elements.
func callOnElements(before mlir.Op, function string, v mlir.Value, result mlir.Type) mlir.Value {
	ctx, t := before.Context(), v.Type()
	if !t.IsVector() {
		call := before.Insert("func.call", []mlir.Value{v}, result)
		call.SetAttr("callee", ctx.Attr("@"+function))
		return call.Result(0)
	}
	ctx.LoadDialect("vector")
	lanes := before.Insert("vector.to_elements", []mlir.Value{v}, slices.Repeat([]mlir.Type{t.Elem()}, int(t.Count()))...).Results()
	for i, lane := range lanes {
		lanes[i] = callOnElements(before, function, lane, result)
	}
	return before.Insert("vector.from_elements", lanes, t.WithElem(result)).Result(0)
}

// retype gives a value another type, and gives its users what restore makes of that, just after its definition.
func retype(v mlir.Value, t mlir.Type, restore func(before mlir.Op) mlir.Value) {
	uses, next := v.Uses(), v.Block().First()
	if def := v.Def(); !def.IsNull() {
		next = def.Next()
	}
	v.SetType(t)
	restored := restore(next)
	for _, use := range uses {
		use.Op.SetOperand(use.Index, restored)
	}
}

// joined spells numbers with a separator between them.
func joined[N int | int64](numbers []N, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}

func isOneOf[T comparable](v T, options ...T) bool { return slices.Contains(options, v) }
