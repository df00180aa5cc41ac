package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// applyPatterns runs rewrite patterns that MLIR offers only through the transform dialect.
func applyPatterns(u *stage.Unit, patterns ...string) error {
	return u.Module.Transform("transform.apply_patterns to %root {\ntransform.apply_patterns." +
		strings.Join(patterns, "\ntransform.apply_patterns.") + "\n} : !transform.any_op")
}

func expandVectors(u *stage.Unit) error {
	u.Module.Context().LoadDialect("arith")
	for _, op := range u.Module.Named("vector.contract") {
		matchElementTypes(op)
		if kind := op.Attr("kind").String(); kind != "#vector.kind<add>" || op.Parent().Is("vector.mask") {
			contractByReduction(op, strings.TrimPrefix(kind, "#vector.kind"))
		}
	}
	if u.Has("vector.scan") {
		return applyPatterns(u, "vector.lower_scan")
	}
	return nil
}

// outsideMask returns the op in front of which code for op must go, since a vector.mask holds only one.
func outsideMask(op mlir.Op) mlir.Op {
	if op.Parent().Is("vector.mask") {
		return op.Parent()
	}
	return op
}

// matchElementTypes extends the factors of a contraction to the type of its accumulator.
func matchElementTypes(op mlir.Op) {
	elem, extend := op.Result(0).Type().Elem(), "arith.extsi"
	if elem.IsFloat() {
		extend = "arith.extf"
	}
	for i, factor := range op.Operands()[:2] {
		if factor.Type().Elem().Bits() < elem.Bits() {
			op.SetOperand(i, outsideMask(op).Convert(extend, factor, factor.Type().WithElem(elem)))
		}
	}
}

// contractByReduction spreads both factors over the whole iteration space, multiplies them and reduces the products.
func contractByReduction(op mlir.Op, kind string) {
	maps := op.Attr("indexing_maps").Elements()
	sizes := make([]int64, len(op.Attr("iterator_types").Elements()))
	for i, factor := range op.Operands()[:2] {
		for position, dim := range maps[i].Dims() {
			sizes[dim] = factor.Type().Shape()[position]
		}
	}
	// The result's dimensions come first, in its order, and the reduced ones after them.
	order := maps[2].Dims()
	var reduced []int
	for dim := range sizes {
		if !slices.Contains(order, dim) {
			reduced, order = append(reduced, len(order)), append(order, dim)
		}
	}
	vectorOf := func(dims []int, elem mlir.Type) string {
		var shape []int64
		for _, dim := range dims {
			shape = append(shape, sizes[dim])
		}
		return fmt.Sprintf("vector<%sx%s>", joined(shape, "x"), elem)
	}
	place := outsideMask(op)
	spread := func(v mlir.Value, dims []int) mlir.Value {
		missing := slices.DeleteFunc(slices.Clone(order), func(dim int) bool { return slices.Contains(dims, dim) })
		dims = append(missing, dims...)
		var permutation []int
		for _, dim := range order {
			permutation = append(permutation, slices.Index(dims, dim))
		}
		return place.Splice(fmt.Sprintf(`%%all = vector.broadcast %%in0 : %s to %s
			%%ordered = vector.transpose %%all, [%s] : %[2]s to %[4]s
			return %%ordered : %[4]s`, v.Type(), vectorOf(dims, v.Type().Elem()), joined(permutation, ", "), vectorOf(order, v.Type().Elem())), v)[0]
	}
	lhs, rhs, result := spread(op.Operand(0), maps[0].Dims()), spread(op.Operand(1), maps[1].Dims()), op.Result(0).Type()
	multiply := "arith.muli"
	if result.Elem().IsFloat() {
		multiply = "arith.mulf"
	}
	products := place.Insert(multiply, []mlir.Value{lhs, rhs}, lhs.Type()).Result(0)
	if place != op {
		place.SetOperand(0, spread(place.Operand(0), slices.Sorted(slices.Values(order))))
	}
	op.ReplaceWith(op.Splice(fmt.Sprintf("%%r = vector.multi_reduction %s, %%in0, %%in1 [%s] : %s to %s\nreturn %%r : %[4]s",
		kind, joined(reduced, ", "), products.Type(), result), products, op.Operand(2))...)
}

var transferOps = []string{"vector.transfer_read", "vector.transfer_write"}

func hasWideTransferOrPrint(u *stage.Unit) bool {
	return u.Has(transferOps...) || u.Has("vector.print") && slices.ContainsFunc(u.Module.Named("vector.print"), func(op mlir.Op) bool {
		return slices.ContainsFunc(mlir.TypesOf(op.Operands()), mlir.Type.IsVector)
	})
}

// simplifyTransfers takes the transposes and broadcasts out of masked transfers, which MLIR's loops cannot split.
func simplifyTransfers(u *stage.Unit) error {
	needed := slices.ContainsFunc(u.Module.Named(transferOps...), func(op mlir.Op) bool {
		groups, dims := op.OperandGroups(), op.Attr("permutation_map").Dims()
		return len(groups[len(groups)-1]) > 0 && (!slices.IsSorted(dims) || slices.Contains(dims, -1))
	})
	if !needed {
		return nil
	}
	return applyPatterns(u, "vector.transfer_permutation_patterns")
}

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
			retype(op, result, t.WithElem(wide), func(before mlir.Op) mlir.Value {
				return reinterpret(before, before.Convert("arith.trunci", result, t.WithElem(narrow)), t)
			})
		}
	}
	return nil
}
