package offload

import "github.com/mlirjit/mlirjit/internal/compile/mlir"

// maxThreads is the largest block of any device.
const maxThreads = 1024

// limits bounds a launch. Constant sizes are checked here, and the engine checks the others against the same figures.
type limits struct {
	grid, block [3]int64
	// dynamic and static are bytes of workgroup memory.
	dynamic, static int64
	threads         int64
}

// limits are the widest that any chip of the device has; the driver refuses what this chip cannot do. The CPU device has
// CUDA's, so that what runs on one runs on the other.
func (p *plan) limits() limits {
	l := limits{
		grid: [3]int64{1<<31 - 1, 65535, 65535}, block: [3]int64{1024, 1024, 64},
		dynamic: 227 << 10, static: 48 << 10, threads: maxThreads,
	}
	switch p.Device {
	case "cpu":
		l.static = l.dynamic
	case "hip":
		l.grid, l.block = [3]int64{1<<31 - 1, 1<<31 - 1, 1<<31 - 1}, [3]int64{1024, 1024, 1024}
		l.dynamic, l.static = 64<<10, 64<<10
	}
	return l
}

func (l limits) checkStatic(k *kernel) error {
	if k.Shared > l.static {
		return k.op.Errorf("the kernel has %d bytes of workgroup memory; the device allows %d", k.Shared, l.static)
	}
	return nil
}

// checkLaunch takes the sizes of the grid and of the block, and then that of the dynamic shared memory if there is any.
func (l limits) checkLaunch(launch mlir.Op, sizes []mlir.Value) error {
	bounds := append(append(l.grid[:], l.block[:]...), l.dynamic)
	names := []string{
		"blocks along x", "blocks along y", "blocks along z", "threads along x", "threads along y", "threads along z",
		"bytes of dynamic shared memory",
	}
	const complaint = "the launch has %d %s; the device allows 0 to %d"
	threads := int64(1)
	for i, size := range sizes {
		n, constant := size.Constant()
		if !constant {
			continue
		}
		if n < 0 || n > bounds[i] {
			return launch.Errorf(complaint, n, names[i], bounds[i])
		}
		if i/3 == 1 {
			threads *= n
		}
	}
	if threads > l.threads {
		return launch.Errorf(complaint, threads, "threads in a block", l.threads)
	}
	return nil
}
