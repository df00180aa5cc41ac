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

func needsVectorsExpanded(u *stage.Unit) bool {
	return u.Has("vector.contract", "vector.scan") || u.Has("vector.load", "vector.store") && len(wideAccesses(u)) > 0 || len(unflattened(u)) > 0
}

// wideAccesses returns the loads and stores of vectors that have several dimensions, in buffers of scalars.
func wideAccesses(u *stage.Unit) []mlir.Op {
	return slices.DeleteFunc(u.Module.Named("vector.load", "vector.store"), func(op mlir.Op) bool {
		return len(movedVector(op).Type().Shape()) < 2 || op.Operand(accessedOperand[op.Name()]).Type().Elem().IsVector()
	})
}

// movedVector is what a vector access reads or writes.
func movedVector(op mlir.Op) mlir.Value {
	if accessedOperand[op.Name()] == 0 {
		return op.Result(0)
	}
	return op.Operand(0)
}

// accessByTransfer turns a load or a store into a transfer that stays in bounds, which MLIR can split.
func accessByTransfer(op mlir.Op) {
	at, moved := accessedOperand[op.Name()], movedVector(op).Type()
	buffer, indices := op.Operand(at).Type(), strings.Split(mlir.Names("%in", len(op.Operands())), ", ")[at+1:]
	place := fmt.Sprintf("%%in%d[%s]", at, strings.Join(indices, ", "))
	inBounds := "{in_bounds = [true" + strings.Repeat(", true", len(moved.Shape())-1) + "]}"
	if op.Is("vector.store") {
		op.Rewrite(fmt.Sprintf("vector.transfer_write %%in0, %s %s : %s, %s", place, inBounds, moved, buffer))
		return
	}
	op.Rewrite(fmt.Sprintf("%%pad = ub.poison : %s\n%%v = vector.transfer_read %s, %%pad %s : %s, %s\nreturn %%v : %[5]s",
		moved.Elem(), place, inBounds, buffer, moved))
}

func expandVectors(u *stage.Unit) error {
	for _, op := range wideAccesses(u) {
		accessByTransfer(op)
	}
	for _, op := range unflattened(u) {
		flattenings[op.Name()](op)
	}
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
	return u.Has(transferOps...) || anyOp(u, "vector.print", func(op mlir.Op) bool {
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
