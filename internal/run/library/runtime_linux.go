package library

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"
)

const runtimeDir = "/usr/lib/llvm-22/lib/"

const openMP = runtimeDir + "libomp.so.5"

// mlirRuntimes are the libraries of MLIR that are opened for an import, each before those that depend on it.
var mlirRuntimes = [...]string{
	runtimeDir + "libmlir_float16_utils.so.22.1",
	runtimeDir + "libmlir_apfloat_wrappers.so.22.1",
	runtimeDir + "libmlir_c_runner_utils.so.22.1",
	runtimeDir + "libmlir_runner_utils.so.22.1",
}

// runtimeExports caches exportsOf, by path. Opening one of these libraries only to look would load all of LLVM.
var runtimeExports sync.Map

func runtimeDefining(name string) string {
	if hasPrefix(name, "__kmpc_", "kmp_", "omp_", "GOMP_") {
		return openMP
	}
	// These libraries define nothing that the system does, and most imports are the system's.
	if System(name) != nil {
		return ""
	}
	for _, path := range mlirRuntimes {
		exports, ok := runtimeExports.Load(path)
		if !ok {
			exports, _ = runtimeExports.LoadOrStore(path, exportsOf(path))
		}
		if exports.(map[string]bool)[name] {
			return path
		}
	}
	return ""
}

// Runtime returns a symbol of MLIR's or OpenMP's runtime libraries, or nil. It opens the one that defines it.
func (s *Set) Runtime(name string) (unsafe.Pointer, error) {
	path := runtimeDefining(name)
	if path == "" {
		return nil, nil
	}
	start := time.Now()
	handle, err := openPermanent(path)
	if err != nil {
		return nil, &OpenError{Path: path, Err: err}
	}
	object := handle.Object()
	if !slices.Contains(s.engineOpened, object) {
		s.engineOpened = append(s.engineOpened, object)
		s.Record("open on demand", path, start)
	}
	// libomp keeps the address of the cache of each threadprivate variable, and clears it when the process ends.
	if strings.HasPrefix(name, "__kmpc_threadprivate") {
		s.keepers = append(s.keepers, object)
	}
	s.openMP = s.openMP || path == openMP
	return handle.Symbol(name), nil
}

// OpenedOpenMP reports whether the engine opened OpenMP's runtime for the module. Its workers outlive the module.
func (s *Set) OpenedOpenMP() bool { return s.openMP }

// isAsyncRuntime recognises MLIR's async runtime, which can be neither drained nor revived. The built-in one stands in.
func isAsyncRuntime(name string) bool {
	return strings.HasPrefix(filepath.Base(name), "libmlir_async_runtime.so")
}

// isStock reports whether path is a runtime library that the built-in support and Runtime stand in for.
func isStock(path string) bool {
	id, err := identify(path)
	if err != nil {
		return false
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	stock := runtimeDir + stem + ".so.22.1"
	if isAsyncRuntime(path) || !slices.Contains(mlirRuntimes[:], stock) {
		return isAsyncRuntime(path)
	}
	stockID, err := identify(stock)
	return err == nil && id == stockID
}
