package lower

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// accessedOperand gives, for each op that indexes, the position of its buffer. The indices follow it.
var accessedOperand = map[string]int{
	"tensor.extract": 0, "tensor.insert": 1,
	"memref.load": 0, "memref.store": 1, "memref.atomic_rmw": 1, "memref.generic_atomic_rmw": 0,
	"vector.load": 0, "vector.store": 1, "vector.transfer_read": 0, "vector.transfer_write": 1,
}

// checkBounds puts a trap in front of each access and each slice that could leave its buffer.
func checkBounds(u *stage.Unit) error {
	// Tensors are checked in an earlier stage than buffers, which is the one that still has tensors.
	onTensors := hasTensors(u)
	for _, op := range onHost(u.Module.All()) {
		if onTensors != (op.Dialect() == "tensor") {
			continue
		}
		if at, indexes := accessedOperand[op.Name()]; indexes {
			checkAccess(u, op, at)
		} else if op.Is("tensor.extract_slice", "tensor.insert_slice", "memref.subview") {
			checkSlice(u, op)
		} else if op.Is("memref.copy") {
			checkCopy(u, op)
		}
	}
	return nil
}

func checkAccess(u *stage.Unit, op mlir.Op, at int) {
	buffer := op.Operand(at)
	if isSparse(buffer.Type()) {
		return
	}
	for dim, length := range accessLengths(op, at) {
		if length > 0 {
			place := outsideMask(op)
			checkRange(u, place, buffer, dim, op.Operand(at+1+dim), constantIndex(place, length), constantIndex(place, 1))
		}
	}
}

// accessLengths returns how many elements op touches in each dimension, or 0 where it guards itself.
func accessLengths(op mlir.Op, at int) []int64 {
	buffer := op.Operand(at).Type()
	lengths := slices.Repeat([]int64{1}, len(buffer.Shape()))
	if op.Dialect() != "vector" || buffer.Elem().IsVector() {
		return lengths
	}
	shape := movedVector(op).Type().Shape()
	if op.Is("vector.load", "vector.store") {
		copy(lengths[len(lengths)-len(shape):], shape)
		return lengths
	}
	groups := op.OperandGroups()
	masked := len(groups[len(groups)-1]) > 0 || op.Parent().Is("vector.mask")
	inBounds := op.Attr("in_bounds").Elements()
	for i, dim := range op.Attr("permutation_map").Dims() {
		if dim >= 0 {
			lengths[dim] = 0
			if !masked && inBounds[i].String() == "true" {
				lengths[dim] = shape[i]
			}
		}
	}
	return lengths
}

func checkSlice(u *stage.Unit, op mlir.Op) {
	groups := op.OperandGroups()
	groups = groups[len(groups)-4:]
	offsets, sizes, strides := mixed(op, "static_offsets", groups[1]), mixed(op, "static_sizes", groups[2]), mixed(op, "static_strides", groups[3])
	for dim := range offsets {
		checkRange(u, op, groups[0][0], dim, offsets[dim], sizes[dim], strides[dim])
	}
}

func checkCopy(u *stage.Unit, op mlir.Op) {
	from, to := op.Operand(0), op.Operand(1)
	if !to.Type().IsRanked() {
		return
	}
	for dim := range from.Type().Shape() {
		checkRange(u, op, to, dim, constantIndex(op, 0), sizeOf(op, from, dim), constantIndex(op, 1))
	}
}

// checkRange checks the first and the last of count indices that lie a step apart, unless there are none.
func checkRange(u *stage.Unit, op mlir.Op, buffer mlir.Value, dim int, first, count, step mlir.Value) {
	size := sizeOf(op, buffer, dim)
	// Compared as unsigned, a negative index is too large.
	verdict := op.Splice(`
		%zero = arith.constant 0 : index
		%one = arith.constant 1 : index
		%steps = arith.subi %in1, %one : index
		%reach = arith.muli %steps, %in2 : index
		%last = arith.addi %in0, %reach : index
		%firstInside = arith.cmpi ult, %in0, %in3 : index
		%culprit = arith.select %firstInside, %last, %in0 : index
		%inside = arith.cmpi ult, %culprit, %in3 : index
		%empty = arith.cmpi eq, %in1, %zero : index
		%ok = arith.ori %inside, %empty : i1
		return %ok, %culprit : i1, index`, first, count, step, size)
	trapUnless(u, op, verdict[0], fmt.Sprintf("index %%lld is out of bounds for dimension %d of size %%lld", dim), verdict[1], size)
}
