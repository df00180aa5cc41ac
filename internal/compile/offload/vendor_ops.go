package offload

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// placeBuffers takes buffers off the heap, which is slow on one vendor's device and missing on the other's, and never
// has workgroup memory.
func placeBuffers(module mlir.Op) error {
	const largestOnStack = 4096
	for _, op := range module.Named("memref.dealloc") {
		buffer := op.Operand(0)
		switch size, alloc := bufferSize(buffer.Type()), buffer.Def(); {
		case isWorkgroup(buffer.Type()):
			op.Erase()
		case alloc.Is("memref.alloc") && alloc.Block() == op.Block() && size >= 0 && size <= largestOnStack:
			op.Erase()
			first := alloc.Enclosing("gpu.func", "func.func").Body().First()
			alloc.ReplaceWith(first.Splice(fmt.Sprintf("%%buffer = memref.alloca() {alignment = 16} : %[1]s\nreturn %%buffer : %[1]s", buffer.Type()))...)
		}
	}
	for i, op := range module.Named("memref.alloc", "memref.alloca") {
		t := op.Result(0).Type()
		if !isWorkgroup(t) {
			continue
		}
		if err := checkWorkgroupBuffer(op, t); err != nil {
			return err
		}
		module.Append(fmt.Sprintf(`memref.global "private" @mlirjit_shared_%d : %s = uninitialized {alignment = 128}`, i, t), op.Location())
		op.Rewrite(fmt.Sprintf("%%buffer = memref.get_global @mlirjit_shared_%d : %[2]s\nreturn %%buffer : %[2]s", i, t))
	}
	return nil
}

// expandLibraryOps rewrites the ops that MLIR would lower to calls of the host's functions, or not at all.
func expandLibraryOps(module mlir.Op) error {
	for _, op := range module.Named("memref.copy", "math.ipowi", "math.clampf", "vector.print") {
		switch {
		case op.Is("memref.copy") && op.Operand(0).Type().IsRanked() && op.Operand(1).Type().IsRanked():
			op.Rewrite(fmt.Sprintf("linalg.copy ins(%%in0 : %s) outs(%%in1 : %s)", op.Operand(0).Type(), op.Operand(1).Type()))
		case op.Is("math.ipowi") && !op.Result(0).Type().IsVector():
			op.Rewrite(fmt.Sprintf(powerText, op.Result(0).Type()))
		case op.Is("math.clampf"):
			op.Rewrite(fmt.Sprintf("%%low = arith.minimumf %%in0, %%in2 : %[1]s\n%%value = arith.maximumf %%low, %%in1 : %[1]s\nreturn %%value : %[1]s",
				op.Result(0).Type()))
		default:
			return op.Errorf("a GPU cannot run this '%s'", op.Name())
		}
	}
	return nil
}

// powerText squares and multiplies. A negative power is 0, but for the bases 1 and -1.
const powerText = `%%zero = arith.constant 0 : %[1]s
	%%one = arith.constant 1 : %[1]s
	%%power:3 = scf.while (%%r = %%one, %%b = %%in0, %%e = %%in1) : (%[1]s, %[1]s, %[1]s) -> (%[1]s, %[1]s, %[1]s) {
		%%more = arith.cmpi ne, %%e, %%zero : %[1]s
		scf.condition(%%more) %%r, %%b, %%e : %[1]s, %[1]s, %[1]s
	} do {
	^bb0(%%r: %[1]s, %%b: %[1]s, %%e: %[1]s):
		%%bit = arith.andi %%e, %%one : %[1]s
		%%odd = arith.cmpi ne, %%bit, %%zero : %[1]s
		%%product = arith.muli %%r, %%b : %[1]s
		%%next = arith.select %%odd, %%product, %%r : %[1]s
		%%square = arith.muli %%b, %%b : %[1]s
		%%half = arith.shrui %%e, %%one : %[1]s
		scf.yield %%next, %%square, %%half : %[1]s, %[1]s, %[1]s
	}
	%%negative = arith.cmpi slt, %%in1, %%zero : %[1]s
	%%size = math.absi %%in0 : %[1]s
	%%large = arith.cmpi ne, %%size, %%one : %[1]s
	%%vanishes = arith.andi %%negative, %%large : i1
	%%result = arith.select %%vanishes, %%zero, %%power#0 : %[1]s
	return %%result : %[1]s`

// vectorScript does what MLIR's passes do only in a func.func.
const vectorScript = `transform.apply_patterns to %root {
	transform.apply_patterns.vector.lower_masked_transfers
	transform.apply_patterns.vector.lower_multi_reduction
	transform.apply_patterns.vector.lower_scan
	transform.apply_patterns.vector.transfer_permutation_patterns
} : !transform.any_op`

// transferScript is for the transfers of one dimension, to which all have come by then.
const transferScript = `transform.apply_patterns to %root {
	transform.apply_patterns.vector.materialize_masks
	transform.apply_patterns.vector.lower_transfer max_transfer_rank = 1
} : !transform.any_op`
