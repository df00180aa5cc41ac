package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

func decomposeGather(op mlir.Op) {
	whole, indices, slice := op.Operand(0), op.Operand(1), op.Result(0).Type()
	dims := op.Attr("gather_dims").Ints()
	var dynamic []mlir.Value
	for dim, size := range slice.Shape() {
		if batch := len(indices.Type().Shape()) - 1; size == mlir.Dynamic && dim < batch {
			dynamic = append(dynamic, sizeOf(op, indices, dim))
		} else if size == mlir.Dynamic {
			dynamic = append(dynamic, sizeOf(op, whole, slices.Index(sliceDims(whole.Type(), indices.Type(), slice, dims), dim)))
		}
	}
	empty := op.Splice(fmt.Sprintf("%%e = tensor.empty(%s) : %s\nreturn %%e : %[2]s", mlir.Names("%in", len(dynamic)), slice), dynamic...)[0]
	op.ReplaceWith(moveSlices(op, whole, indices, empty, dims, slice, fmt.Sprintf(
		"%%x = tensor.extract %%in0[WHOLE] : %s\n%%next = tensor.insert %%x into CURRENT[SLICE] : %s", whole.Type(), slice), "%in2"))
}

func decomposeScatter(op mlir.Op) {
	slice, whole := op.Operand(0), op.Operand(1)
	op.ReplaceWith(moveSlices(op, whole, op.Operand(2), slice, op.Attr("scatter_dims").Ints(), whole.Type(), fmt.Sprintf(
		"%%x = tensor.extract %%in2[SLICE] : %s\n%%next = tensor.insert %%x into CURRENT[WHOLE] : %s", slice.Type(), whole.Type()), "%in0"))
}

// sliceDims gives, for each dimension of the whole tensor, that of the slices which runs along it, or -1 if it is indexed.
func sliceDims(whole, indices, slice mlir.Type, indexed []int64) []int {
	next := len(indices.Shape()) - 1
	keepsOnes := len(slice.Shape()) == next+len(whole.Shape())
	dims := make([]int, len(whole.Shape()))
	for dim := range dims {
		isIndexed := slices.Contains(indexed, int64(dim))
		if dims[dim] = next; isIndexed {
			dims[dim] = -1
		}
		if keepsOnes || !isIndexed {
			next++
		}
	}
	return dims
}

// moveSlices loops over the elements of the slices. The body makes %next from the tensor CURRENT, which begins as initial,
// with the indices WHOLE and SLICE.
func moveSlices(op mlir.Op, whole, indices, slice mlir.Value, indexed []int64, result mlir.Type, body, initial string) mlir.Value {
	rank, batch := len(slice.Type().Shape()), len(indices.Type().Shape())-1
	inputs := []mlir.Value{whole, indices, slice}
	var text strings.Builder
	text.WriteString("%zero = arith.constant 0 : index\n%one = arith.constant 1 : index\n")
	current := initial
	for dim := range rank {
		inputs = append(inputs, sizeOf(op, slice, dim))
		fmt.Fprintf(&text, "%%done%d = scf.for %%i%[1]d = %%zero to %%in%d step %%one iter_args(%%t%[1]d = %[3]s) -> %s {\n", dim, 3+dim, current, result)
		current = fmt.Sprintf("%%t%d", dim)
	}
	var position []string
	for dim, along := range sliceDims(whole.Type(), indices.Type(), slice.Type(), indexed) {
		if along >= 0 {
			position = append(position, fmt.Sprintf("%%i%d", along))
			continue
		}
		at := strings.TrimPrefix(fmt.Sprintf("%s, %%which%d", mlir.Names("%i", batch), dim), ", ")
		fmt.Fprintf(&text, "%%which%d = arith.constant %d : index\n%%read%[1]d = tensor.extract %%in1[%[3]s] : %s\n",
			dim, slices.Index(indexed, int64(dim)), at, indices.Type())
		if position = append(position, fmt.Sprintf("%%read%d", dim)); !indices.Type().Elem().IsIndex() {
			fmt.Fprintf(&text, "%%at%d = arith.index_cast %%read%[1]d : %s to index\n", dim, indices.Type().Elem())
			position[dim] = fmt.Sprintf("%%at%d", dim)
		}
	}
	text.WriteString(strings.NewReplacer("CURRENT", current, "WHOLE", strings.Join(position, ", "), "SLICE", mlir.Names("%i", rank)).Replace(body))
	last := "%next"
	for dim := rank - 1; dim >= 0; dim-- {
		fmt.Fprintf(&text, "\nscf.yield %s : %s\n}", last, result)
		last = fmt.Sprintf("%%done%d", dim)
	}
	return op.Splice(fmt.Sprintf("%s\nreturn %s : %s", &text, last, result), inputs...)[0]
}
