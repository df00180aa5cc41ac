package offload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// Finish completes the host's module before it is optimised. It returns the globals that hold device images, in the
// order of the manifest's DeviceImages, whose Data the code generator then fills in.
func Finish(u *stage.Unit, host llvm.Module, manifest *artifact.Manifest) ([]llvm.Value, error) {
	p, err := readPlan(u)
	if p == nil {
		return nil, err
	}
	manifest.Device = p.Device
	finishPrintf(host)
	ir := &addition{}
	var entries *cpuEntries
	if p.Device == "cpu" {
		entries = prepareCPU(host)
	}
	fmt.Fprintf(ir, "declare void %s(ptr, ptr, ptr, ptr, ptr, ptr)\n", symbol(enginePrefix+"launch"))
	for i, k := range p.Kernels {
		ir.describe(p, i, entries.add(ir, k))
		if stub := host.Function(k.Stub); k.Stub != "" && !stub.IsNull() {
			ir.defineStub(stub, i)
		}
	}
	standalone := u.Options.Emit == protocol.EmitStandalone
	if standalone && p.Device != "cpu" {
		ir.register(p)
	} else if !standalone {
		ir.embed(p, manifest, u.Options.Emit)
	}
	if err := ir.link(host); err != nil {
		return nil, err
	}
	if err := entries.finish(u.Options.OptLevel > 0); err != nil {
		return nil, err
	}
	images := make([]llvm.Value, len(manifest.DeviceImages))
	for i := range images {
		images[i] = host.Global(imageName(i))
	}
	return images, nil
}

// An addition is LLVM IR for the host's module.
type addition struct {
	strings.Builder
	// joined names the functions that both it and the module know. They are internal once it has been linked.
	joined []string
}

func (a *addition) link(host llvm.Module) error {
	for _, name := range a.joined {
		host.Function(name).SetLinkage(llvm.External)
	}
	if err := host.LinkText(a.String()); err != nil {
		return fmt.Errorf("adding the launches of kernels: %w", err)
	}
	for _, name := range a.joined {
		host.Function(name).SetLinkage(llvm.Internal)
	}
	return nil
}

func descriptorName(kernel int) string { return symbol(fmt.Sprint("mlirjit.gpu.descriptor.", kernel)) }
func kernelNameName(kernel int) string { return symbol(fmt.Sprint("mlirjit.gpu.name.", kernel)) }
func imageName(image int) string       { return fmt.Sprint("mlirjit.gpu.image.", image) }

// bytesText is a constant array with its type.
func bytesText(data string) string { return fmt.Sprintf("[%d x i8] c%s", len(data), mlir.Quote(data)) }

// describe defines a gpu_kernel, as internal/run/device/driver.h has it.
func (a *addition) describe(p *plan, index int, entries [3]string) {
	k, l := p.Kernels[index], p.limits()
	const size = 20 * 8
	buffers := symbol(fmt.Sprint("mlirjit.gpu.buffers.", index))
	words := slices.Concat([]int64{int64(k.Image)}, l.grid[:], l.block[:], []int64{l.dynamic, l.threads, 0, 0, k.Shared, k.Cost})
	fmt.Fprintf(a, "%s = private constant %s\n", kernelNameName(index), bytesText(k.Name+"\x00"))
	fmt.Fprintf(a, "%s = private constant %s\n", buffers, wordsText(k.Buffers))
	fmt.Fprintf(a, "%s = internal global {i64, ptr, [%d x i64], ptr, ptr, ptr, i64, ptr} {i64 %d, ptr %s, %s, ptr %s, i64 %d, ptr %s}\n",
		descriptorName(index), len(words), size, kernelNameName(index), wordsText(words), strings.Join(entries[:], ", ptr "), len(k.Buffers)/3, buffers)
}

func wordsText(words []int64) string {
	items := make([]string, len(words))
	for i, word := range words {
		items[i] = fmt.Sprint("i64 ", word)
	}
	return fmt.Sprintf("[%d x i64] [%s]", len(words), strings.Join(items, ", "))
}

// defineStub passes the engine a pointer to each of the kernel's arguments, as the drivers take them.
func (a *addition) defineStub(stub llvm.Value, kernel int) {
	types := stub.ValueType().Params()
	args := types[stubPointers+stubSizes:]
	params := make([]string, len(types))
	for i, t := range types {
		params[i] = fmt.Sprintf("%s %%p%d", t, i)
	}
	fmt.Fprintf(a, "define void %s(%s) {\n%%shape = alloca [%d x i64]\n%%params = alloca [%d x ptr]\n",
		symbol(stub.Name()), strings.Join(params, ", "), stubSizes, len(args))
	for i := range stubSizes {
		fmt.Fprintf(a, "%%size%[1]d = getelementptr i64, ptr %%shape, i64 %[1]d\nstore %[2]s, ptr %%size%[1]d\n", i, params[stubPointers+i])
	}
	for i, t := range args {
		fmt.Fprintf(a, `%%arg%[1]d = alloca %[2]s
			store %[3]s, ptr %%arg%[1]d
			%%slot%[1]d = getelementptr ptr, ptr %%params, i64 %[1]d
			store ptr %%arg%[1]d, ptr %%slot%[1]d
			`, i, t, params[stubPointers+stubSizes+i])
	}
	fmt.Fprintf(a, "call void %s(ptr %%p0, ptr %%p1, ptr %%p2, ptr %s, ptr %%shape, ptr %%params)\nret void\n}\n",
		symbol(enginePrefix+"launch"), descriptorName(kernel))
	a.joined = append(a.joined, stub.Name())
}

// embed puts the images where the engine will load them from.
func (a *addition) embed(p *plan, manifest *artifact.Manifest, emit protocol.Emit) {
	for i, image := range p.Images {
		listed := artifact.DeviceImage{Name: image.Name, Chip: p.Chip, Size: int64(len(image.Code))}
		for _, k := range p.Kernels {
			if k.Image == i {
				listed.Kernels = append(listed.Kernels, k.Name)
			}
		}
		manifest.DeviceImages = append(manifest.DeviceImages, listed)
		code := string(image.Code)
		if emit == protocol.EmitAssembly {
			// Assembly shows the code in its own right.
			code = ""
		}
		fmt.Fprintf(a, "%s = constant %s, align 16\n", symbol(imageName(i)), bytesText(code))
	}
}
