package offload

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// expandIDs rewrites the ids that follow from others, for a device whose subgroups have that many lanes.
func expandIDs(module mlir.Op, lanes int64) {
	common := fmt.Sprintf(`%%lanes = arith.constant %d : index
		%%x = gpu.thread_id x
		%%y = gpu.thread_id y
		%%z = gpu.thread_id z
		%%nx = gpu.block_dim x
		%%ny = gpu.block_dim y
		%%nz = gpu.block_dim z
		%%plane = arith.muli %%z, %%ny : index
		%%row = arith.addi %%plane, %%y : index
		%%before = arith.muli %%row, %%nx : index
		%%thread = arith.addi %%before, %%x : index
		`, lanes)
	for _, op := range module.Named("gpu.global_id", "gpu.lane_id", "gpu.subgroup_id", "gpu.subgroup_size", "gpu.num_subgroups") {
		var text string
		switch op.Name() {
		case "gpu.global_id":
			text = fmt.Sprintf(`%%block = gpu.block_id %[1]s
				%%size = gpu.block_dim %[1]s
				%%thread = gpu.thread_id %[1]s
				%%before = arith.muli %%block, %%size : index
				%%id = arith.addi %%before, %%thread : index`, enumCase(op.Attr("dimension")))
		case "gpu.lane_id":
			text = common + "%id = arith.remui %thread, %lanes : index"
		case "gpu.subgroup_id":
			text = common + "%id = arith.divui %thread, %lanes : index"
		case "gpu.subgroup_size":
			text = fmt.Sprintf("%%id = arith.constant %d : index", lanes)
		default:
			text = common + `%area = arith.muli %nx, %ny : index
				%threads = arith.muli %area, %nz : index
				%id = arith.ceildivui %threads, %lanes : index`
		}
		op.Rewrite(text + "\nreturn %id : index")
	}
}

// combinerOp names the op that combines two values in a reduction.
func combinerOp(reduction mlir.Op) string {
	kind := enumCase(reduction.Attr("op"))
	switch kind {
	case "add", "mul":
		if reduction.Operand(0).Type().Elem().IsFloat() {
			return "arith." + kind + "f"
		}
		return "arith." + kind + "i"
	case "and", "or", "xor":
		return "arith." + kind + "i"
	}
	return "arith." + kind
}

// clusters returns how many lanes a gpu.subgroup_reduce combines, and how far apart they are.
func clusters(op mlir.Op, lanes int64) (size, stride int64, err error) {
	size, stride = lanes, 1
	if op.HasAttr("cluster_size") {
		size = op.Attr("cluster_size").Int()
	}
	if op.HasAttr("cluster_stride") {
		stride = op.Attr("cluster_stride").Int()
	}
	if size*stride > lanes {
		err = op.Errorf("a cluster of %d lanes that are %d apart does not fit in the device's subgroup of %d", size, stride, lanes)
	}
	return size, stride, err
}

// expandSubgroupReduce makes a butterfly of shuffles, in which every lane must take part.
func expandSubgroupReduce(op mlir.Op, lanes int64) error {
	size, stride, err := clusters(op, lanes)
	if err != nil {
		return err
	}
	t, value := op.Operand(0).Type(), "%in0"
	text := fmt.Sprintf("%%width = arith.constant %d : i32\n", lanes)
	for distance := stride; distance < size*stride; distance *= 2 {
		text += fmt.Sprintf(`%%distance%[1]d = arith.constant %[1]d : i32
			%%other%[1]d, %%valid%[1]d = gpu.shuffle xor %[2]s, %%distance%[1]d, %%width : %[3]s
			%%total%[1]d = %[4]s %[2]s, %%other%[1]d : %[3]s
			`, distance, value, t, combinerOp(op))
		value = fmt.Sprintf("%%total%d", distance)
	}
	op.Rewrite(text + fmt.Sprintf("return %s : %s", value, t))
	return nil
}
