package offload

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

const (
	nvptxTriple = "nvptx64-nvidia-cuda"
	// defaultSM is the oldest chip that CUDA 13 knows. The driver compiles its PTX for any later one.
	defaultSM = "sm_75"
	// defaultPTX is ten times the version, that of CUDA 11.8. A chip that needs a later one gets that.
	defaultPTX = 78
)

func newNVPTX(options protocol.Options) (*vendor, error) {
	chip := cmp.Or(options.Chip, defaultSM)
	version, err := choosePTX(chip, options.PTX)
	if err != nil {
		return nil, err
	}
	machine, err := llvm.NewMachine(nvptxTriple, chip, fmt.Sprint("+ptx", version), level(options))
	if err != nil {
		return nil, err
	}
	return &vendor{
		options: options, chip: chip, machine: machine, lanes: 32,
		conversion: "convert-nvgpu-to-nvvm,convert-gpu-to-nvvm,convert-nvvm-to-llvm",
		prepare:    lowerBroadcasts,
		provided:   []string{"vprintf", "__assertfail", "malloc", "free"},
		libraries: []library{{
			prefix: "__nv_", file: "libdevice.10.bc",
			folders: append(under("nvvm/libdevice", "CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"),
				"/usr/local/cuda/nvvm/libdevice", "/usr/lib/nvidia-cuda-toolkit/libdevice"),
			advice: "set CUDA_ROOT to the folder of a CUDA toolkit",
		}},
		exactName: func(name string, bits int) string { return "__nv_" + name + map[int]string{32: "f"}[bits] },
		emit: func(code llvm.Module) ([]byte, error) {
			ptx, err := machine.Assembly(code)
			return append(ptx, 0), err
		},
	}, nil
}

// lowerBroadcasts stands in for a lowering that MLIR has for AMD alone.
func lowerBroadcasts(module mlir.Op) {
	for _, op := range module.Named("gpu.subgroup_broadcast") {
		source := "%first"
		if len(op.Operands()) == 2 {
			source = "%in1"
		}
		op.Rewrite(fmt.Sprintf(`%%active = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
			%%first = math.cttz %%active : i32
			%%last = arith.constant 31 : i32
			%%value = nvvm.shfl.sync idx %%active, %%in0, %s, %%last : %[2]s -> %[2]s
			return %%value : %[2]s`, source, op.Result(0).Type()))
	}
}

// choosePTX returns ten times a version that the chip can have. LLVM ends the process on any other.
func choosePTX(chip, wanted string) (int, error) {
	machine, err := llvm.NewMachine(nvptxTriple, chip, "", 0)
	if err != nil {
		return 0, fmt.Errorf("there is no CUDA chip %q; one is named like %s", chip, defaultSM)
	}
	defer machine.Close()
	// Left to itself, LLVM writes the oldest version that knows the chip.
	ctx := llvm.NewContext()
	defer ctx.Close()
	empty, err := ctx.Parse("")
	if err != nil {
		return 0, err
	}
	machine.Adopt(empty)
	ptx, err := machine.Assembly(empty)
	if err != nil {
		return 0, err
	}
	oldest := ptxVersion(ptx)
	if wanted == "" {
		return max(oldest, defaultPTX), nil
	}
	version, err := strconv.Atoi(strings.Replace(strings.TrimLeft(wanted, "+ptx"), ".", "", 1))
	lastMinor, known := map[int]int{3: 2, 4: 3, 5: 0, 6: 5, 7: 8, 8: 8, 9: 0}[version/10]
	switch {
	case err != nil || !known || version%10 > lastMinor:
		return 0, fmt.Errorf("LLVM knows no PTX version %q; the latest is 9.0", wanted)
	case version < oldest:
		return 0, fmt.Errorf("the chip %s needs PTX %d.%d or later, not %d.%d", chip, oldest/10, oldest%10, version/10, version%10)
	}
	return version, nil
}

// ptxVersion is ten times the version that LLVM wrote.
func ptxVersion(ptx []byte) int {
	_, rest, _ := strings.Cut(string(ptx), "\n.version ")
	var major, minor int
	_, _ = fmt.Sscanf(rest, "%d.%d", &major, &minor)
	return 10*major + minor
}
