package lower

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// This file rewrites the vector ops that MLIR converts only in one dimension, and masked reductions.

var flattenings = map[string]func(mlir.Op){
	"vector.scatter": flattenOperands, "vector.compressstore": flattenOperands, "vector.expandload": flattenOperands,
	"vector.maskedload": maskByTransfer, "vector.maskedstore": maskByTransfer,
	"vector.extract": flattenPosition, "vector.insert": flattenPosition,
}

func isWide(v mlir.Value) bool { return v.Type().IsVector() && len(v.Type().Shape()) > 1 }

// unflattened returns the ops that need one of the flattenings.
func unflattened(u *stage.Unit) []mlir.Op {
	if !u.Has("vector") {
		return nil
	}
	return slices.DeleteFunc(u.Module.Find(func(name string) bool { return flattenings[name] != nil }), func(op mlir.Op) bool {
		if !op.Is("vector.extract", "vector.insert") {
			return !slices.ContainsFunc(op.Operands(), isWide)
		}
		// LLVM picks a lane at run time, but not a row.
		position, rank := op.Attr("static_position").Ints(), len(op.Operand(wholeOperand(op)).Type().Shape())
		first := slices.Index(position, mlir.Dynamic)
		return first < 0 || first == rank-1
	})
}

func wholeOperand(op mlir.Op) int {
	if op.Is("vector.insert") {
		return 1
	}
	return 0
}

func flatType(v mlir.Value) mlir.Type {
	return v.Block().Parent().Context().Type(fmt.Sprintf("vector<%dx%s>", v.Type().Count(), v.Type().Elem()))
}

// flattenOperands serves ops that treat their lanes alike, in row-major order.
func flattenOperands(op mlir.Op) {
	for i, v := range op.Operands() {
		if isWide(v) {
			op.SetOperand(i, op.Convert("vector.shape_cast", v, flatType(v)))
		}
	}
	for _, v := range op.Results() {
		if t := v.Type(); isWide(v) {
			retype(v, flatType(v), func(before mlir.Op) mlir.Value { return before.Convert("vector.shape_cast", v, t) })
		}
	}
}

// maskByTransfer turns a masked load or store, whose last operands are the mask and a vector, into a transfer.
func maskByTransfer(op mlir.Op) {
	operands := op.Operands()
	last := len(operands) - 1
	buffer, mask, vector := operands[0].Type(), operands[last-1].Type(), operands[last].Type()
	place := fmt.Sprintf("%%in0[%s]", strings.TrimPrefix(mlir.Names("%in", last-1), "%in0, "))
	if op.Is("vector.maskedstore") {
		op.Rewrite(fmt.Sprintf("vector.transfer_write %%in%d, %s, %%in%d : %s, %s", last, place, last-1, vector, buffer))
		return
	}
	op.Rewrite(fmt.Sprintf(`%%pad = ub.poison : %s
		%%read = vector.transfer_read %s, %%pad, %%in%d : %s, %s
		%%v = arith.select %%in%[3]d, %%read, %%in%[6]d : %[7]s, %[5]s
		return %%v : %[5]s`, vector.Elem(), place, last-1, buffer, vector, last, mask))
}

// flattenPosition extracts or inserts lane by lane, in the vector laid out flat.
func flattenPosition(op mlir.Op) {
	at := wholeOperand(op)
	whole, part := op.Operand(at), op.Result(0).Type()
	if at == 1 {
		part = op.Operand(0).Type()
	}
	position, flat, count := mixed(op, "static_position", op.Operands()[at+1:]), flatType(whole), part.Count()
	var text strings.Builder
	fmt.Fprintf(&text, "%%flat0 = vector.shape_cast %%in%d : %s to %s\n%%start0 = arith.constant 0 : index\n", at, whole.Type(), flat)
	stride := whole.Type().Count()
	for dim := range position {
		stride /= whole.Type().Shape()[dim]
		fmt.Fprintf(&text, `%%stride%[1]d = arith.constant %[2]d : index
			%%step%[1]d = arith.muli %%in%[3]d, %%stride%[1]d : index
			%%start%[4]d = arith.addi %%start%[1]d, %%step%[1]d : index`+"\n", dim, stride, at+1+dim, dim+1)
	}
	if at == 1 && part.IsVector() {
		fmt.Fprintf(&text, "%s = vector.to_elements %%in0 : %s\n", mlir.Names("%lane", int(count)), part)
	}
	for i := range count {
		fmt.Fprintf(&text, "%%i%d = arith.constant %[1]d : index\n%%at%[1]d = arith.addi %%start%d, %%i%[1]d : index\n", i, len(position))
		lane := "%in0"
		if part.IsVector() {
			lane = fmt.Sprint("%lane", i)
		}
		if at == 1 {
			fmt.Fprintf(&text, "%%flat%d = vector.insert %s, %%flat%d[%%at%[3]d] : %s into %s\n", i+1, lane, i, flat.Elem(), flat)
		} else {
			fmt.Fprintf(&text, "%%lane%d = vector.extract %%flat0[%%at%[1]d] : %s from %s\n", i, flat.Elem(), flat)
		}
	}
	switch {
	case at == 1:
		fmt.Fprintf(&text, "%%v = vector.shape_cast %%flat%d : %s to %s\nreturn %%v : %[3]s", count, flat, whole.Type())
	case part.IsVector():
		fmt.Fprintf(&text, "%%v = vector.from_elements %s : %s\nreturn %%v : %[2]s", mlir.Names("%lane", int(count)), part)
	default:
		fmt.Fprintf(&text, "return %%lane0 : %s", part)
	}
	op.ReplaceWith(op.Splice(text.String(), append(op.Operands()[:at+1], position...)...)...)
}

// unmaskReductions puts a neutral element in the lanes that a reduction's mask leaves out. MLIR's own way takes no
// indices, and starts a masked maximum of floats from the wrong end.
func unmaskReductions(u *stage.Unit) error {
	for _, op := range u.Module.Named("vector.reduction") {
		mask, t := op.Parent(), op.Operand(0).Type()
		if !mask.Is("vector.mask") {
			continue
		}
		kind := strings.TrimSuffix(strings.TrimPrefix(op.Attr("kind").String(), "#vector.kind<"), ">")
		op.SetOperand(0, mask.Splice(fmt.Sprintf(`%s
			%%neutrals = vector.broadcast %%neutral : %s to %s
			%%v = arith.select %%in0, %%in1, %%neutrals : %s, %[3]s
			return %%v : %[3]s`, defineNeutral(op.Context(), kind, t.Elem()), t.Elem(), t, mask.Operand(0).Type()), mask.Operand(0), op.Operand(0))[0])
		op.MoveBefore(mask)
		mask.ReplaceWith(op.Results()...)
	}
	return nil
}

// defineNeutral spells the ops that define %neutral, which changes no reduction of a kind.
func defineNeutral(ctx mlir.Context, kind string, t mlir.Type) string {
	if t.IsFloat() {
		value := map[string]float64{"add": math.Copysign(0, -1), "mul": 1, "minimumf": math.Inf(1), "maximumf": math.Inf(-1),
			"minnumf": math.NaN(), "maxnumf": math.NaN()}[kind]
		return "%neutral = arith.constant " + ctx.FloatAttr(t, value).String()
	}
	ops := map[string]string{"mul": "subi %zero, %ones", "and": "ori %zero, %ones", "minui": "ori %zero, %ones",
		"minsi": "ori %zero, %most", "maxsi": "xori %most, %ones"}[kind]
	return strings.ReplaceAll(`%zero = arith.constant 0 : T
		%ones = arith.constant -1 : T
		%one = arith.subi %zero, %ones : T
		%most = arith.shrui %ones, %one : T
		%neutral = arith.`+cmp.Or(ops, "ori %zero, %zero")+" : T", "T", t.String())
}
