package offload

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// expandCollectives leaves only barriers, and shuffles and broadcasts of 32 bits. MLIR's own expansions want full
// subgroups of 32 lanes, few types, and no gpu.all_reduce in a loop or in a function that a kernel calls.
func expandCollectives(module mlir.Op, lanes int64) error {
	for i, op := range module.Named("gpu.subgroup_reduce", "gpu.all_reduce") {
		name, t := fmt.Sprint("mlirjit_reduce_", i), op.Result(0).Type()
		size, stride, err := clusters(op, lanes)
		if err != nil {
			return err
		}
		combine := newCombiner(module, op, name, mlir.Op.Symbol)
		text := threadText(lanes) + butterflyText(t, combine, size, stride)
		if op.Is("gpu.subgroup_reduce") {
			op.Rewrite(text + "return %part : " + t.String())
			continue
		}
		buffer := fmt.Sprintf("memref<%dx%s, %s>", maxThreads/lanes, t, workgroupSpace)
		module.Append(fmt.Sprintf(`memref.global "private" @%s_parts : %s = uninitialized`, name, buffer), op.Location())
		// The last barrier keeps the parts until all have read them, since the op may run again.
		op.Rewrite(text + fmt.Sprintf(`%%parts = memref.get_global @%[1]s_parts : %[2]s
			%%c0 = arith.constant 0 : index
			%%c1 = arith.constant 1 : index
			%%leads = arith.cmpi eq, %%lane, %%c0 : index
			scf.if %%leads {
				memref.store %%part, %%parts[%%subgroup] : %[2]s
			}
			gpu.barrier
			%%start = memref.load %%parts[%%c0] : %[2]s
			%%whole = scf.for %%i = %%c1 to %%subgroups step %%c1 iter_args(%%a = %%start) -> %[3]s {
				%%b = memref.load %%parts[%%i] : %[2]s
				%%c = %[4]s
				scf.yield %%c : %[3]s
			}
			gpu.barrier
			return %%whole : %[3]s`, name, buffer, t, combine("%a", "%b")))
	}
	for _, op := range module.Named("gpu.rotate") {
		op.Rewrite(threadText(lanes) + fmt.Sprintf(`%%own = arith.index_cast %%lane : index to i32
			%%offset = arith.constant %d : i32
			%%width = arith.constant %d : i32
			%%ahead = arith.addi %%own, %%offset : i32
			%%source = arith.remui %%ahead, %%width : i32
			%%value, %%found = gpu.shuffle idx %%in0, %%source, %%width : %[3]s
			%%valid = arith.cmpi ult, %%own, %%width : i32
			return %%value, %%valid : %[3]s, i1`, op.Attr("offset").Int(), op.Attr("width").Int(), op.Result(0).Type()))
	}
	for _, op := range module.Named("gpu.shuffle", "gpu.subgroup_broadcast") {
		if t := op.Result(0).Type().String(); t != "i32" && t != "f32" {
			splitExchange(op)
		}
	}
	return nil
}

// butterflyText defines %part, the reduction of %in0 over a cluster of lanes. A block's last subgroup may lack some, and
// then only the cluster's first lane is sure to get the whole, so it tells the others.
func butterflyText(t mlir.Type, combine combiner, size, stride int64) string {
	text, value := `%width = arith.index_cast %lanes : index to i32
		%own = arith.index_cast %lane : index to i32
		`, "%in0"
	for distance := stride; distance < size*stride; distance *= 2 {
		text += fmt.Sprintf(`%%distance%[1]d = arith.constant %[1]d : index
			%%offset%[1]d = arith.constant %[1]d : i32
			%%other%[1]d, %%valid%[1]d = gpu.shuffle xor %[2]s, %%offset%[1]d, %%width : %[3]s
			%%partner%[1]d = arith.xori %%thread, %%distance%[1]d : index
			%%exists%[1]d = arith.cmpi ult, %%partner%[1]d, %%threads : index
			%%both%[1]d = %[4]s
			%%total%[1]d = arith.select %%exists%[1]d, %%both%[1]d, %[2]s : %[3]s
			`, distance, value, t, combine(value, fmt.Sprintf("%%other%d", distance)))
		value = fmt.Sprintf("%%total%d", distance)
	}
	return text + fmt.Sprintf(`%%outside = arith.constant %d : i32
		%%first = arith.andi %%own, %%outside : i32
		%%part, %%valid = gpu.shuffle idx %s, %%first, %%width : %s
		`, ^((size-1)*stride), value, t)
}
