package offload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// A vendor compiles kernels for a real GPU.
type vendor struct {
	options protocol.Options
	chip    string
	machine llvm.Machine
	lanes   int64
	// conversion is the passes that take a gpu.module with no loops left to the llvm dialect and the vendor's.
	conversion string
	// provided is the functions that the driver defines.
	provided  []string
	libraries []library
	// exactName is the library's name for a function of libm, given the width of its floats.
	exactName func(name string, bits int) string
	// If set, prepare is for the module before it is lowered, and complete for its IR before the libraries are linked.
	prepare  func(mlir.Op)
	complete func(llvm.Module) error
	emit     func(llvm.Module) ([]byte, error)
}

// A library is a vendor's bitcode, which defines the functions with a prefix.
type library struct {
	prefix, file string
	// folders are looked in, in order, and advice is for when none has the file.
	folders []string
	advice  string
}

// withTarget returns the options, with the chip and the PTX version of the first gpu.module that has a target for the
// device, unless a chip has been chosen.
func withTarget(u *stage.Unit) protocol.Options {
	options := u.Options
	dialect := map[string]string{"cuda": "nvvm", "hip": "rocdl"}[options.Device]
	target := regexp.MustCompile(`#` + dialect + `\.target<[^>]*?chip = "(\w+)"(?:, features = "[^"]*\+ptx(\d+))?`)
	for _, module := range u.Module.Named("gpu.module") {
		if match := target.FindStringSubmatch(module.Attr("targets").String()); match != nil && options.Chip == "" {
			options.Chip, options.PTX = match[1], cmp.Or(options.PTX, match[2])
		}
	}
	return options
}

func newVendor(options protocol.Options) (*vendor, error) {
	if options.Device == "cuda" {
		return newNVPTX(options)
	}
	return newAMDGPU(options)
}

// level is never 0, because the libraries are written to be folded.
func level(options protocol.Options) int { return max(1, options.OptLevel) }

// under returns the folder below each of those that the variables name.
func under(folder string, variables ...string) []string {
	var folders []string
	for _, variable := range variables {
		if root := os.Getenv(variable); root != "" {
			folders = append(folders, filepath.Join(root, folder))
		}
	}
	return folders
}

func (v *vendor) compile(module mlir.Op, kernels []*kernel) ([]byte, error) {
	if err := v.lower(module); err != nil {
		return nil, err
	}
	ctx := llvm.NewContext()
	defer ctx.Close()
	code, err := module.Translate(ctx)
	if err != nil {
		return nil, err
	}
	v.machine.Adopt(code)
	if err := v.link(code, module); err != nil {
		return nil, err
	}

	exported := map[llvm.Value]bool{}
	for _, k := range kernels {
		function := code.Function(k.Name)
		function.SetName(identifier(k.Name))
		k.Name, exported[function] = function.Name(), true
	}
	for _, global := range slices.Concat(code.Functions(), code.Globals()) {
		switch {
		case exported[global], global.IsDeclaration(), strings.HasPrefix(global.Name(), "llvm."):
		case global.Type().String() == "ptr addrspace(3)" && code.SizeOf(global.ValueType()) == 0:
			// Only a declaration names the dynamic shared memory. MLIR's definition would overlap the static buffers.
			global.SetInitializer(llvm.Value{})
			global.SetLinkage(llvm.External)
		default:
			global.SetLinkage(llvm.Internal)
			if global.IsFunction() {
				// It may hold a barrier, so LLVM must not copy its calls into branches before it has looked inside.
				global.AddAttribute("convergent", 0)
			}
		}
	}
	if err := v.machine.RunPasses(code, fmt.Sprintf("globaldce,default<O%d>", level(v.options))); err != nil {
		return nil, err
	}
	for _, function := range code.Functions() {
		name := function.Name()
		if function.IsDeclaration() && len(function.Users()) > 0 && !strings.HasPrefix(name, "llvm.") && !slices.Contains(v.provided, name) {
			return nil, callerOf(module, name).Errorf("a kernel needs the function %s, which the device does not have", name)
		}
	}
	return v.emit(code)
}

// identifier makes a name one that PTX accepts.
func identifier(name string) string {
	name = regexp.MustCompile(`[^\w$]`).ReplaceAllString(name, "_")
	if !regexp.MustCompile(`^([a-zA-Z]|[_$].)`).MatchString(name) {
		return "kernel_" + name
	}
	return name
}

func (v *vendor) lower(module mlir.Op) error {
	expandIDs(module, v.lanes)
	if err := errors.Join(expandCollectives(module, v.lanes), placeBuffers(module), expandLibraryOps(module)); err != nil {
		return err
	}
	if len(module.Named("vector.multi_reduction", "vector.mask", "vector.scan", "vector.transfer_read", "vector.transfer_write")) > 0 {
		if err := module.Transform(vectorScript); err != nil {
			return err
		}
	}
	if v.prepare != nil {
		v.prepare(module)
	}
	if err := module.RunPasses("convert-linalg-to-loops,convert-vector-to-scf{full-unroll=true}", false); err != nil {
		return err
	}
	if len(module.Named("vector.transfer_read", "vector.transfer_write")) > 0 {
		if err := module.Transform(transferScript); err != nil {
			return err
		}
	}
	passes := "convert-complex-to-standard,expand-strided-metadata,memref-expand,lower-affine,arith-expand,convert-scf-to-cf,canonicalize," +
		v.conversion + ",convert-vector-to-llvm,convert-math-to-llvm,convert-arith-to-llvm,convert-ub-to-llvm,canonicalize,cse,reconcile-unrealized-casts"
	if err := module.RunPasses(passes, false); err != nil {
		return err
	}
	// The conversion wraps each declaration, as if C's interface to a function were what its author meant.
	functions := map[string]mlir.Op{}
	for _, function := range module.Named("llvm.func") {
		functions[function.Symbol()] = function
	}
	for _, function := range module.Named("llvm.func") {
		if name, wrapped := strings.CutPrefix(function.Symbol(), "_mlir_ciface_"); wrapped && function.Body().IsNull() && !functions[name].IsNull() {
			functions[name].Rename(name + "_wrapper")
			function.Rename(name)
		}
	}
	for _, op := range module.All()[1:] {
		if !slices.Contains([]string{"llvm", "nvvm", "rocdl", "builtin"}, op.Dialect()) {
			return op.Errorf("the %s device cannot run '%s'", v.options.Device, op.Name())
		}
	}
	return nil
}

// callerOf returns an op that calls the function, or else the module.
func callerOf(module mlir.Op, name string) mlir.Op {
	for _, call := range module.Named("llvm.call") {
		if call.Attr("callee").Text() == name {
			return call
		}
	}
	return module
}

// link defines what the kernels call. The functions whose results are exact are instructions, and need no library.
func (v *vendor) link(code llvm.Module, module mlir.Op) error {
	intrinsics := map[string]string{
		"sqrt": "sqrt", "fabs": "fabs", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "rint",
		"fma": "fma", "fmin": "minnum", "fmax": "maxnum", "copysign": "copysign",
	}
	for name, intrinsic := range intrinsics {
		for _, bits := range []int{32, 64} {
			if function := code.Function(v.exactName(name, bits)); !function.IsNull() && function.IsDeclaration() {
				function.ReplaceWith(code.Declare(fmt.Sprintf("llvm.%s.f%d", intrinsic, bits), function.ValueType()))
				function.Erase()
			}
		}
	}
	if v.complete != nil {
		if err := v.complete(code); err != nil {
			return err
		}
	}
	for _, library := range v.libraries {
		functions := code.Functions()
		needed := slices.IndexFunc(functions, func(f llvm.Value) bool { return f.IsDeclaration() && strings.HasPrefix(f.Name(), library.prefix) })
		if needed < 0 {
			continue
		}
		name := functions[needed].Name()
		if err := library.linkInto(code); err != nil {
			return callerOf(module, name).Errorf("this needs %s from %s: %v", name, library.file, err)
		}
	}
	return nil
}

func (l library) linkInto(code llvm.Module) error {
	for _, folder := range l.folders {
		path := filepath.Join(folder, l.file)
		if bitcode, err := os.ReadFile(path); err == nil {
			if err := code.LinkText(string(bitcode)); err != nil {
				return fmt.Errorf("reading %s: %w", path, err)
			}
			return nil
		}
	}
	return fmt.Errorf("it is not in %s; %s", strings.Join(l.folders, " or "), l.advice)
}
