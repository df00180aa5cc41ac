// Package standalone turns a compiled module into a shared library and a C header that need no mlirjit.
package standalone

import (
	"bytes"
	"context"
	"debug/elf"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/device"
	"github.com/mlirjit/mlirjit/internal/run/device/cpu"
	"github.com/mlirjit/mlirjit/internal/run/support"
)

// runtime is the C that stands in for the engine.
//
//go:embed runtime
var runtime embed.FS

// Module is the compiler's answer to protocol.EmitStandalone, and what to link it with.
type Module struct {
	Object    []byte
	Functions []artifact.Function
	// Device is the option that it was compiled with.
	Device string
	// Libraries become dependencies of the library.
	Libraries []string
}

// HeaderPath is where the header of a library goes: libk.h for libk.so.
func HeaderPath(library string) string {
	folder, name := filepath.Split(library)
	name, _, _ = strings.Cut(name, ".so.")
	return folder + strings.TrimSuffix(name, ".so") + ".h"
}

// Build returns the contents of the library that will be written to path, and of its header. It runs cc.
func Build(ctx context.Context, module Module, path string) (library, header []byte, err error) {
	symbols, err := readSymbols(module.Object)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the compiled module: %w", err)
	}
	dir, err := os.MkdirTemp("", "mlirjit-shared-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for folder, files := range map[string]fs.FS{".": runtime, "support": support.Sources, "device": device.Sources, "device/cpu": cpu.Sources} {
		if err := os.CopyFS(filepath.Join(dir, folder), files); err != nil {
			return nil, nil, err
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "module.o"), module.Object, 0o600); err != nil {
		return nil, nil, err
	}
	libraries, err := dependencies(module, symbols)
	if err != nil {
		return nil, nil, err
	}

	// The module's calls of its own functions stay its own, whatever else the process has loaded.
	args := []string{"-shared", "-fPIC", "-O2", "-pthread", "-I.", "-Wno-prio-ctor-dtor", "-ffunction-sections",
		"-Wl,--gc-sections,-Bsymbolic,-z,noexecstack", "-o", "library.so"}
	args = append(append(args, sources(dir, module.Device, symbols)...), "module.o")
	cmd := exec.CommandContext(ctx, "cc", append(append(args, libraries...), "-Wl,--as-needed", "-lm")...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); errors.Is(err, exec.ErrNotFound) {
		return nil, nil, errors.New("a shared library needs the C compiler cc, which is not on PATH")
	} else if err != nil {
		return nil, nil, fmt.Errorf("linking %s: %w\n%s", path, err, bytes.TrimSpace(out))
	}
	library, err = os.ReadFile(filepath.Join(dir, "library.so"))
	return library, writeHeader(filepath.Base(path), module.Functions, symbols), err
}

// symbols says of each global symbol of an object whether it is defined there.
type symbols map[string]bool

func readSymbols(object []byte) (symbols, error) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	all, err := file.Symbols()
	s := symbols{}
	for _, symbol := range all {
		if elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && elf.ST_VISIBILITY(symbol.Other) != elf.STV_HIDDEN {
			s[symbol.Name] = symbol.Section != elf.SHN_UNDEF
		}
	}
	return s, err
}

// imports reports whether the object uses a name that it does not define and that is wanted.
func (s symbols) imports(wanted func(name string) bool) bool {
	for name, defined := range s {
		if !defined && wanted(name) {
			return true
		}
	}
	return false
}

func (s symbols) importsPrefix(prefixes ...string) bool {
	return s.imports(func(name string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return true
			}
		}
		return false
	})
}

func (s symbols) usesDevice() bool { return s.importsPrefix(artifact.EnginePrefix + "gpu_") }

// sources returns the C files in dir that the module needs, and their flags.
func sources(dir, deviceName string, s symbols) []string {
	patterns := []string{"runtime/trap.c"}
	var args []string
	onCPU := s.usesDevice() && (deviceName == "" || deviceName == "cpu")
	if onCPU || s.importsPrefix(artifact.Parallel, artifact.Threads) {
		patterns = append(patterns, "runtime/pool_linux.c")
	}
	if s.imports(func(name string) bool { return support.Lookup(name) != nil }) {
		patterns = append(patterns, "support/*.c")
	}
	switch {
	case onCPU:
		patterns = append(patterns, "device/*.c", "device/cpu/*.c", "runtime/cpu_device.c")
	case s.usesDevice():
		patterns, args = append(patterns, "device/*.c", "runtime/vendor_device.c"), []string{"-DVENDOR=" + deviceName, "-DVENDOR_" + deviceName}
	}
	for _, pattern := range patterns {
		// The patterns are well formed.
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		args = append(args, matches...)
	}
	return args
}
