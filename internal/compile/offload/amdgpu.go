package offload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

const (
	amdgpuTriple = "amdgcn-amd-amdhsa"
	defaultGFX   = "gfx90a"
	// codeObjectVersion is the one that ROCm 5 and all its successors load.
	codeObjectVersion = 400
	linker            = "ld.lld-22"
)

func newAMDGPU(options protocol.Options) (*vendor, error) {
	if options.PTX != "" {
		return nil, errors.New("a PTX version is for the cuda device alone")
	}
	chip := cmp.Or(options.Chip, defaultGFX)
	isa, known := isaVersion(chip)
	unknown := fmt.Errorf("there is no AMD chip %q; one is named like %s", chip, defaultGFX)
	if !known {
		return nil, unknown
	}
	machine, err := llvm.NewMachine(amdgpuTriple, chip, "", level(options))
	if err != nil {
		return nil, unknown
	}
	lanes := int64(32)
	if slices.Contains(machine.Features(), "wavefrontsize64") {
		lanes = 64
	}
	rocm := func(name string) library {
		return library{
			prefix: "__" + name + "_", file: name + ".bc",
			folders: append(under("amdgcn/bitcode", "ROCM_PATH"), "/opt/rocm/amdgcn/bitcode", "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"),
			advice:  "install rocm-device-libs, or set ROCM_PATH to the folder of ROCm",
		}
	}
	return &vendor{
		options: options, chip: chip, machine: machine, lanes: lanes,
		conversion: fmt.Sprintf("convert-gpu-to-rocdl{chipset=%s runtime=HIP}", chip),
		libraries:  []library{rocm("ocml"), rocm("ockl")},
		exactName:  func(name string, bits int) string { return fmt.Sprintf("__ocml_%s_f%d", name, bits) },
		prepare:    trapOnAsserts,
		complete:   func(code llvm.Module) error { return completeAMDGPU(code, isa, lanes) },
		emit: func(code llvm.Module) ([]byte, error) {
			if options.Emit == protocol.EmitAssembly {
				return machine.Assembly(code)
			}
			object, err := machine.Object(code)
			if err != nil {
				return nil, err
			}
			return linkCodeObject(object)
		},
	}, nil
}

// isaVersion is ROCm's number for a chip: 9010 for gfx90a.
func isaVersion(chip string) (int64, bool) {
	digits, named := strings.CutPrefix(chip, "gfx")
	if !named || len(digits) < 3 {
		return 0, false
	}
	major, majorErr := strconv.ParseInt(digits[:len(digits)-2], 10, 64)
	rest, restErr := strconv.ParseInt(digits[len(digits)-2:], 16, 64)
	return major*1000 + rest/16*100 + rest%16, majorErr == nil && restErr == nil
}

// trapOnAsserts stands in for a lowering that MLIR has for NVIDIA alone.
func trapOnAsserts(module mlir.Op) {
	for _, op := range module.Named("cf.assert") {
		op.Rewrite(`scf.if %in0 {} else { "llvm.intr.trap"() : () -> () }`)
	}
}

// The sizes of a launch come from its dispatch packet, so that a kernel without math or printing needs no ROCm. The
// packet has the block's at byte 4, and the grid's, counted in threads, at byte 12.
const amdgpuSizes = `
define weak_odr i64 @__ockl_get_local_size(i32 %axis) {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at = getelementptr [4 x i16], ptr addrspace(4) %packet, i32 0, i32 %axis
  %field = getelementptr i8, ptr addrspace(4) %at, i32 4
  %size = load i16, ptr addrspace(4) %field
  %wide = zext i16 %size to i64
  ret i64 %wide
}

define weak_odr i64 @__ockl_get_num_groups(i32 %axis) {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at = getelementptr [4 x i32], ptr addrspace(4) %packet, i32 0, i32 %axis
  %field = getelementptr i8, ptr addrspace(4) %at, i32 12
  %threads = load i32, ptr addrspace(4) %field
  %wide = call i64 @__ockl_get_local_size(i32 %axis)
  %size = trunc i64 %wide to i32
  %blocks = udiv i32 %threads, %size
  %count = zext i32 %blocks to i64
  ret i64 %count
}
`

func completeAMDGPU(code llvm.Module, isa, lanes int64) error {
	for _, function := range code.Functions() {
		// MLIR assumes at most 256 threads where it does not know the block's size.
		const sizes = "amdgpu-flat-work-group-size"
		if function.StringAttribute(sizes) == "1,256" {
			function.AddStringAttribute(sizes, "1,1024")
		}
	}
	ir := amdgpuSizes + fmt.Sprintf("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 %d}\n", codeObjectVersion)
	// ROCm's libraries read their settings from constants.
	for _, setting := range []string{
		"finite_only_opt i8 0", "unsafe_math_opt i8 0", "daz_opt i8 0", "correctly_rounded_sqrt32 i8 1",
		fmt.Sprint("wavefrontsize64 i8 ", lanes/64), fmt.Sprint("ISA_version i32 ", isa), fmt.Sprint("ABI_version i32 ", codeObjectVersion),
	} {
		name, value, _ := strings.Cut(setting, " ")
		ir += fmt.Sprintf("@__oclc_%s = weak_odr addrspace(4) constant %s\n", name, value)
	}
	return code.LinkText(ir)
}

func linkCodeObject(object []byte) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := exec.Command(linker, "-shared", "--no-undefined", "/dev/stdin", "-o", "-")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(object), &complaint
	linked, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("the hip device needs the linker %s; install lld-22", linker)
	} else if err != nil {
		return nil, fmt.Errorf("linking the kernels: %w\n%s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	return linked, nil
}
