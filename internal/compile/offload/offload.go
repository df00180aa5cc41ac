// Package offload compiles the gpu dialect: kernels for the chosen device, and the host code that launches them.
//
// One pass removes the whole dialect. Host ops become calls of the engine's device functions. Kernels for the CPU device
// become ordinary functions, which the later stages lower like any other; those for CUDA and HIP are compiled on the
// spot. Finish then adds, in LLVM IR, what depends on the kernels' final parameter lists.
package offload

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// The stages for a module that holds gpu ops. One with a gpu.binary was compiled by MLIR's own passes, and goes on
// calling MLIR's runtime interface, which a listed library must define.
var (
	// AfterBuffers runs after bufferization and before anything is tuned on buffers or lowered to loops.
	AfterBuffers = []stage.Stage{{
		Name:   "mapped loops",
		Why:    "A loop that is mapped to a GPU's blocks and threads is a launch.",
		When:   func(u *stage.Unit) bool { return onGPU(u) && len(mappedLoops(u)) > 0 },
		Passes: "mlirjit-map-loops",
	}, {
		Name:   "outline kernels",
		Why:    "A kernel is compiled apart from the code that launches it.",
		When:   stage.Has("gpu.launch"),
		Passes: "mlirjit-outline-kernels",
	}, {
		Name:   "kernels",
		Why:    "Kernels are compiled for the chosen device, and the host's gpu ops become calls of the engine.",
		When:   func(u *stage.Unit) bool { return (u.Has("gpu") || u.HasType(inGPUSpace)) && !u.Has("gpu.binary") },
		Passes: "mlirjit-offload",
	}}
	// BeforeLLVM runs last before the conversion to the llvm dialect.
	BeforeLLVM = []stage.Stage{{
		Name:   "gpu runtime",
		Why:    "The launches of a gpu.binary call MLIR's own runtime.",
		When:   stage.Has("gpu.binary"),
		Passes: "gpu-to-llvm",
	}}
)

// Passes are the passes that these stages name.
var Passes = map[string]stage.Pass{"mlirjit-map-loops": mapLoops, "mlirjit-outline-kernels": outline, "mlirjit-offload": offload}

// enginePrefix starts the imports that internal/run/device provides.
const enginePrefix = artifact.EnginePrefix + "gpu_"

// A plan is what the pass leaves for Finish. It travels in an attribute, so the lowered module stands on its own.
type plan struct {
	Device  string    `json:"device"`
	Chip    string    `json:"chip,omitempty"`
	Images  []*image  `json:"images,omitempty"`
	Kernels []*kernel `json:"kernels,omitempty"`
}

const planAttribute = "mlirjit.offload"

// An image is one gpu.module.
type image struct {
	Name string `json:"name"`
	// Code is PTX or a code object; when assembly was asked for, that. The CPU device has none.
	Code []byte `json:"code,omitempty"`
}

type kernel struct {
	Name  string `json:"name"`
	Image int    `json:"image"`
	// Stub is the function that the launches call, and is empty if there are none.
	Stub string `json:"stub,omitempty"`
	// Shared is the bytes of static workgroup memory.
	Shared int64 `json:"shared,omitempty"`
	// Buffers has three words for each memref among the arguments, those of a gpu_buffer.
	Buffers []int64 `json:"buffers,omitempty"`

	// For the CPU device: the host's function, the cycles of one thread, and the block size if it is always the same.
	Function string  `json:"function,omitempty"`
	Cost     int64   `json:"cost,omitempty"`
	Block    []int64 `json:"block,omitempty"`

	op mlir.Op
}

// A device turns a gpu.module into an image, and leaves it fit only to be erased.
type device interface {
	compile(module mlir.Op, kernels []*kernel) ([]byte, error)
}

func offload(u *stage.Unit) error {
	defer u.Changed()
	p := &plan{Device: u.Options.Device}
	var target device
	switch p.Device {
	case "", "cpu":
		if u.Options.Chip != "" || u.Options.PTX != "" {
			return errors.New("the CPU device has no chip and no PTX version; choose the device cuda or hip too")
		}
		p.Device, target = "cpu", &cpuDevice{unit: u}
	case "cuda", "hip":
		gpu, err := newVendor(withTarget(u))
		if err != nil {
			return err
		}
		defer gpu.machine.Close()
		p.Chip, target = gpu.chip, gpu
	default:
		return fmt.Errorf("there is no device %q; there are cpu, cuda and hip", p.Device)
	}
	for _, dialect := range []string{"arith", "func", "llvm", "memref"} {
		u.Module.Context().LoadDialect(dialect)
	}

	ExpandAtomics(u.Module)
	if err := fitPrintfs(u.Module); err != nil {
		return err
	}
	byReference := map[mlir.Attr]*kernel{}
	for _, module := range u.Module.Body().Ops() {
		if !module.Is("gpu.module") {
			continue
		}
		emptyHostCopies(u, module)
		if err := prepareKernels(module); err != nil {
			return err
		}
		kernels := kernelsOf(module, len(p.Images))
		for _, k := range kernels {
			byReference[module.Context().Attr(symbol(module.Symbol())+"::"+symbol(k.Name))] = k
			if err := p.limits().checkStatic(k); err != nil {
				return err
			}
		}
		code, err := target.compile(module, kernels)
		if err != nil {
			return err
		}
		p.Images, p.Kernels = append(p.Images, &image{Name: module.Symbol(), Code: code}), append(p.Kernels, kernels...)
		module.Erase()
		u.Changed()
	}
	if err := lowerHost(u, p, byReference); err != nil {
		return err
	}
	text, err := json.Marshal(p)
	u.Module.RemoveAttr("gpu.container_module")
	u.Module.SetAttr(planAttribute, u.Module.Context().StringAttr(string(text)))
	return err
}

func kernelsOf(module mlir.Op, image int) []*kernel {
	var kernels []*kernel
	for _, op := range module.Body().Ops() {
		if !op.HasAttr("gpu.kernel") {
			continue
		}
		k := &kernel{Name: op.Symbol(), Image: image, op: op}
		if op.Is("gpu.func") {
			workgroup, _ := attributions(op)
			for _, buffer := range workgroup {
				k.Shared += max(0, bufferSize(buffer.Type()))
			}
		}
		kernels = append(kernels, k)
	}
	return kernels
}

// attributions returns the buffers that a gpu.func has besides its parameters.
func attributions(function mlir.Op) (workgroup, private []mlir.Value) {
	params, _ := function.Attr("function_type").Type().Signature()
	buffers := function.Body().Args()[len(params):]
	count := int64(0)
	if function.HasAttr("workgroup_attributions") {
		count = function.Attr("workgroup_attributions").Int()
	}
	return buffers[:count], buffers[count:]
}

func readPlan(u *stage.Unit) (*plan, error) {
	if !u.Module.HasAttr(planAttribute) {
		return nil, nil
	}
	p := new(plan)
	if err := json.Unmarshal([]byte(u.Module.Attr(planAttribute).Text()), p); err != nil {
		return nil, fmt.Errorf("the attribute %s is damaged: %w", planAttribute, err)
	}
	return p, nil
}

// Assembly returns the kernels' PTX or AMDGPU assembly for protocol.EmitAssembly, and is empty if there is none.
func Assembly(u *stage.Unit) string {
	p, _ := readPlan(u)
	if p == nil {
		return ""
	}
	var text strings.Builder
	for _, image := range p.Images {
		text.WriteString(strings.TrimSuffix(string(image.Code), "\x00"))
	}
	return text.String()
}

// symbol spells a name as both MLIR and LLVM do.
func symbol(name string) string { return "@" + mlir.Quote(name) }

func isGPU(opName string) bool { return strings.HasPrefix(opName, "gpu.") }
