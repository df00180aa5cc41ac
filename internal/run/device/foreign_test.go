package device_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

// vendorRuntime writes each call that reaches it to the file LOG. Its SYCL descriptors have the layouts of DPC++ 2025
// (version 2, short entries) and of LLVM's own generator (version 3, long entries).
const vendorRuntime = `
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static void note(const char *what) { FILE *f = fopen(LOG, "a"); fprintf(f, "%s ", what); fclose(f); }
static void (*last)(void);
void at_unload(void (*f)(void)) { last = f; }
__attribute__((destructor)) static void down(void) { note("stop"); if (last) last(); }

void *__cudaRegisterFatBinary(void *wrapper) { return note("register"), wrapper; }
void __cudaUnregisterFatBinary(void *handle) { note(handle ? "unregister" : "null"); }
void *__hipRegisterFatBinary(void *wrapper) { return note("register"), wrapper; }
void __hipUnregisterFatBinary(void *handle) { note(handle ? "unregister" : "null"); }
void *__sycl_register_lib(void *descriptor) { return note("register"), descriptor; }
void __sycl_unregister_lib(void *descriptor) { note(descriptor ? "unregister" : "null"); }
int cudaMalloc(void **p, size_t size) { static char block[2]; return *p = block + size % 2, 0; }
int cudaFree(void *p) { return !p; }

static const void *short_entries[] = {0, "common", 0, 0, 0, "only_old", 0, 0};
static const void *long_entries[] = {0, (void *)0x80001, 0, "only_new", 0, 0, 0, 0, (void *)0x80001, 0, "common", 0, 0, 0};
static const void *old_image[12] = {(void *)0x040002, [8] = short_entries, short_entries + 8};
static const void *new_image[10] = {(void *)0x040003, [6] = long_entries, long_entries + 14};
const void *old_descriptor[4] = {(void *)0x10001, old_image}, *new_descriptor[4] = {(void *)0x10001, new_image};
`

func buildRuntime(t *testing.T) (library string, calls func() string) {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	return testenv.Library(t, filepath.Join(dir, "libvendor.so"), vendorRuntime, fmt.Sprintf("-DLOG=%q", log)),
		func() string { return strings.TrimSpace(string(must(os.ReadFile(log)))) }
}

// registering is a module whose constructor registers an image, and then passes @unregister to each of the hooks.
func registering(register, unregister, image string, hooks ...string) string {
	calls := ""
	for _, hook := range hooks {
		calls += fmt.Sprintf("llvm.call @%s(%%f) : (!llvm.ptr) -> ()\n", hook)
	}
	return fmt.Sprintf(`
llvm.func @%[1]s(!llvm.ptr) -> !llvm.ptr
llvm.func @%[2]s(!llvm.ptr)
llvm.func @atexit(!llvm.ptr)
llvm.func @at_unload(!llvm.ptr)
llvm.func @abort(!llvm.ptr)
llvm.mlir.global external @%[3]s() : i8
llvm.func internal @unregister() {
  %%image = llvm.mlir.addressof @%[3]s : !llvm.ptr
  llvm.call @%[2]s(%%image) : (!llvm.ptr) -> ()
  llvm.return
}
llvm.func internal @register() {
  %%image = llvm.mlir.addressof @%[3]s : !llvm.ptr
  %%handle = llvm.call @%[1]s(%%image) : (!llvm.ptr) -> !llvm.ptr
  %%f = llvm.mlir.addressof @unregister : !llvm.ptr
  %[4]s
  llvm.return
}
llvm.mlir.global_ctors ctors = [@register], priorities = [65535 : i32], data = [#llvm.zero]`, register, unregister, image, calls)
}

func details(module *mlirjit.Module, kind string) (found []string) {
	for _, leftover := range module.Report().Leftovers {
		if leftover.Kind == kind {
			found = append(found, leftover.Detail)
		}
	}
	return found
}

func TestEachImageIsUnregisteredOnce(t *testing.T) {
	for _, names := range [][2]string{
		{"__cudaRegisterFatBinary", "__cudaUnregisterFatBinary"},
		{"__hipRegisterFatBinary", "__hipUnregisterFatBinary"},
		{"__sycl_register_lib", "__sycl_unregister_lib"},
	} {
		for repair, hooks := range map[string][]string{"": {"atexit"}, "never": nil, "again": {"atexit", "atexit"}, "too late": {"at_unload"}} {
			t.Run(names[0]+"/"+repair, func(t *testing.T) {
				library, calls := buildRuntime(t)
				module := load(t, compile(t, registering(names[0], names[1], "old_descriptor", hooks...), ""), library)
				closeModule(t, module)
				if got := calls(); got != "register unregister stop" {
					t.Errorf("the runtime saw: %s", got)
				}
				if got := strings.Join(details(module, "device image"), ""); !strings.Contains(got, repair) || (got == "") != (repair == "") {
					t.Errorf("the repair is %q", got)
				}
			})
		}
	}
}

func TestAFailedLoadUnregisters(t *testing.T) {
	for _, hooks := range [][]string{{"abort"}, {"atexit", "abort"}} {
		library, calls := buildRuntime(t)
		program := compile(t, registering("__cudaRegisterFatBinary", "__cudaUnregisterFatBinary", "old_descriptor", hooks...), "")
		if _, err := program.Load(&mlirjit.LoadOptions{Libraries: []string{library}}); err == nil {
			t.Fatal("a module whose constructor aborts was loaded")
		}
		if got := calls(); got != "register unregister stop" {
			t.Errorf("after %v the runtime saw: %s", hooks, got)
		}
	}
}

func TestSharedSYCLKernelName(t *testing.T) {
	library, _ := buildRuntime(t)
	program := func(image string) *mlirjit.Program {
		return compile(t, registering("__sycl_register_lib", "__sycl_unregister_lib", image, "atexit"), "")
	}
	older, newer := program("old_descriptor"), program("new_descriptor")
	first, second := load(t, older, library), load(t, newer, library)
	for _, module := range []*mlirjit.Module{first, second} {
		if got := details(module, "shared kernel name"); len(got) != 1 || !strings.HasPrefix(got[0], "common is ") {
			t.Errorf("the shared names are %q", got)
		}
		closeModule(t, module)
	}
	alone := load(t, newer, library)
	defer closeModule(t, alone)
	if got := details(alone, "shared kernel name"); got != nil {
		t.Errorf("with no other module, the shared names are %q", got)
	}
}

func TestMemoryFromAListedRuntime(t *testing.T) {
	library, _ := buildRuntime(t)
	module := load(t, compile(t, `
llvm.func @cudaMalloc(!llvm.ptr, i64) -> i32
llvm.func @cudaFree(!llvm.ptr) -> i32
llvm.func @allocate(%size: i64, %free: i1) {
  %slot = llvm.alloca %size x !llvm.ptr : (i64) -> !llvm.ptr
  %0 = llvm.call @cudaMalloc(%slot, %size) : (!llvm.ptr, i64) -> i32
  %block = llvm.load %slot : !llvm.ptr -> !llvm.ptr
  %null = llvm.mlir.zero : !llvm.ptr
  %freed = llvm.select %free, %block, %null : i1, !llvm.ptr
  %1 = llvm.call @cudaFree(%freed) : (!llvm.ptr) -> i32
  llvm.return
}`, ""), library)
	must(module.Call("allocate", int64(10), true))
	must(module.Call("allocate", int64(7), false))
	closeModule(t, module)
	if got := details(module, "device memory"); !slices.Equal(got, []string{"7 bytes never freed"}) {
		t.Errorf("got %q", got)
	}
}
