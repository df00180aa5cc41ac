package standalone

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const llvmLibraries = "/usr/lib/llvm-22/lib/"

// dependencies returns the linker's arguments for the listed libraries and for the runtimes that the module calls. A
// runtime that is not on this machine is left for the program to link, since a library can be built for another.
func dependencies(module Module, s symbols) ([]string, error) {
	args := []string{"-Wl,--no-as-needed"}
	add := func(path string) {
		args = append(args, path, "-Xlinker", "-rpath", "-Xlinker", filepath.Dir(path))
	}
	for _, library := range module.Libraries {
		path, err := filepath.Abs(library)
		if err == nil {
			_, err = os.Stat(path)
		}
		switch {
		case err == nil:
			add(path)
		case filepath.Base(library) == library:
			args = append(args, "-l:"+library)
		default:
			return nil, fmt.Errorf("cannot link with a library: %w", err)
		}
	}

	if s.importsPrefix("mlirAsyncRuntime") {
		// A task's code runs on for a moment after its token is ready, and MLIR's runtime cannot be asked to wait for that.
		args = append(args, "-Wl,-z,nodelete")
	}

	// A listed library may be the runtime already.
	args = append(args, "-Wl,--as-needed")
	for _, runtime := range []struct {
		needed   bool
		patterns []string
	}{
		{s.importsPrefix("__cudaRegister") || s.usesDevice() && module.Device == "cuda", search("libcudart.so.*",
			[]string{"lib64", "lib"}, os.Getenv("CUDA_ROOT"), os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda")},
		{s.importsPrefix("__hipRegister") || s.usesDevice() && module.Device == "hip", search("libamdhip64.so.*",
			[]string{"lib"}, os.Getenv("ROCM_PATH"), "/opt/rocm")},
		{s.importsPrefix("mlirAsyncRuntime"), []string{llvmLibraries + "libmlir_async_runtime.so"}},
		{s.importsPrefix("__kmpc_", "omp_"), []string{llvmLibraries + "libomp.so*"}},
		{s.importsPrefix("_mlir_ciface_newSparseTensor", "createCheckedSparseTensorReader", "_mlir_ciface_createCheckedSparseTensorReader",
			"createSparseTensorWriter", "getTensorFilename"), []string{llvmLibraries + "libmlir_c_runner_utils.so"}},
	} {
		if !runtime.needed {
			continue
		}
		for _, pattern := range runtime.patterns {
			if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
				add(matches[0])
				break
			}
		}
	}
	return args, nil
}

// search returns the patterns for a file in the folders of some toolkits, and then in the system's.
func search(file string, folders []string, roots ...string) []string {
	var patterns []string
	for _, root := range slices.DeleteFunc(roots, func(root string) bool { return root == "" }) {
		root, _ = filepath.Abs(root)
		for _, folder := range folders {
			patterns = append(patterns, filepath.Join(root, folder, file))
		}
	}
	return append(patterns, "/usr/lib/*-linux-gnu/"+file)
}
