package offload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

func onGPU(u *stage.Unit) bool { return u.Options.Device != "" && u.Options.Device != "cpu" }

// mappedLoops returns the parallel loops of the host that say how they are spread over a GPU.
func mappedLoops(u *stage.Unit) []mlir.Op {
	return slices.DeleteFunc(u.Module.Named("scf.parallel", "scf.forall"), func(op mlir.Op) bool {
		return !op.HasAttr("mapping") || !strings.Contains(op.Attr("mapping").String(), "#gpu.") || !op.Enclosing("gpu.launch", "gpu.module").IsNull()
	})
}

// mapLoops makes launches of the mapped loops. On the CPU device they stay the parallel loops that they are.
func mapLoops(u *stage.Unit) error {
	if err := u.Run("convert-parallel-loops-to-gpu"); err != nil {
		return err
	}
	for loops := mappedLoops(u); len(loops) > 0; loops = mappedLoops(u) {
		loop := loops[slices.IndexFunc(loops, func(op mlir.Op) bool { return !slices.Contains(loops, op.Enclosing("scf.forall", "scf.parallel")) })]
		if !loop.Is("scf.forall") || !strings.Contains(loop.Attr("mapping").String(), "#gpu.block") {
			return loop.Errorf("this loop cannot become a launch; the outermost must be mapped to blocks")
		}
		if err := launchForall(loop); err != nil {
			return err
		}
	}
	return nil
}

// launchForall gives the block room for the largest of the loops over threads.
func launchForall(loop mlir.Op) error {
	block := []int64{1, 1, 1}
	for _, inner := range loop.Named("scf.forall") {
		linear := int64(1)
		for i, mapping := range inner.Attr("mapping").Elements() {
			if !strings.HasPrefix(mapping.String(), "#gpu.thread") {
				continue
			}
			size := max(1, inner.Attr("staticUpperBound").Ints()[i])
			if axis := strings.Index("xyz", enumCase(mapping)); axis >= 0 {
				block[axis] = max(block[axis], size)
			} else {
				linear *= size
			}
		}
		block[0] = max(block[0], linear)
	}
	// The transform wants an op that holds this loop and no other.
	loop.Splice("scf.execute_region {\nscf.yield\n}")
	siblings := loop.Block().Ops()
	holder := siblings[slices.Index(siblings, loop)-1]
	loop.MoveBefore(holder.Body().First())
	err := holder.Transform(fmt.Sprintf(`%%launch = transform.gpu.map_forall_to_blocks %%root generate_gpu_launch : (!transform.any_op) -> !transform.any_op
		transform.gpu.map_nested_forall_to_threads %%launch block_dims = [%d, %d, %d] : (!transform.any_op) -> !transform.any_op`,
		block[0], block[1], block[2]))
	if err != nil {
		return err
	}
	for _, op := range holder.Body().Ops() {
		if !op.Is("scf.yield") {
			op.MoveBefore(holder)
		}
	}
	holder.Erase()
	return nil
}

// outline moves each gpu.launch into a gpu.module. MLIR copies the globals that it uses there too, so one that the host
// uses as well is passed as an argument.
func outline(u *stage.Unit) error {
	inKernels, onHost := []mlir.Op{}, map[string]bool{}
	for _, op := range u.Module.Named("memref.get_global") {
		name := op.Attr("name").Text()
		switch {
		case !op.Enclosing("gpu.module").IsNull(), isWorkgroup(op.Result(0).Type()), u.Symbol(name).IsNull(), u.Symbol(name).HasAttr("constant"):
		case op.Enclosing("gpu.launch").IsNull():
			onHost[name] = true
		default:
			inKernels = append(inKernels, op)
		}
	}
	users := map[string]mlir.Op{}
	for _, op := range inKernels {
		// Two launches would each get a copy too.
		name, launch := op.Attr("name").Text(), op.Enclosing("gpu.launch")
		if other, used := users[name]; used && other != launch && !onGPU(u) {
			onHost[name] = true
		}
		users[name] = launch
	}
	for _, op := range inKernels {
		if onHost[op.Attr("name").Text()] {
			op.MoveBefore(op.Enclosing("gpu.launch"))
		}
	}
	return u.Run("gpu-launch-sink-index-computations,gpu-kernel-outlining")
}

// emptyHostCopies deals with the functions that a gpu.launch calls. Outlining copies them into the gpu.module and leaves
// the originals, which may hold ops that mean nothing on the host.
func emptyHostCopies(u *stage.Unit, module mlir.Op) {
	onlyOnDevice := func(name string) bool {
		dialect, _, _ := strings.Cut(name, ".")
		return slices.Contains([]string{"gpu", "nvvm", "nvgpu", "rocdl", "amdgpu"}, dialect) && name != "gpu.printf"
	}
	// A function of the host's own may have the same name, but then it has other ops.
	sameOps := func(a, b mlir.Op) bool {
		return slices.EqualFunc(a.Find(onlyOnDevice), b.Find(onlyOnDevice), func(a, b mlir.Op) bool { return a.Is(b.Name()) })
	}
	for _, copied := range module.Named("func.func") {
		original := u.Symbol(copied.Symbol())
		if !original.Is("func.func") || len(original.Find(onlyOnDevice)) == 0 || !sameOps(original, copied) {
			continue
		}
		stub := u.Module.Append(fmt.Sprintf(`func.func @stub(%s) {
			%%never = arith.constant false
			cf.assert %%never, "only a kernel can call this function"
			llvm.unreachable
		}`, mlir.Params("%a", mlir.TypesOf(original.Body().Args()))), original.Location())[0]
		original.Regions()[0].TakeBody(stub.Regions()[0])
		stub.Erase()
	}
}
