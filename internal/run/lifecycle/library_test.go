package lifecycle

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mlirjit/mlirjit/internal/run/report"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

const callsValue = `int64_t value(void); int64_t run(void) { return value(); }`

func (f fixture) wantStayed(m *Module, path, reason string) report.Library {
	f.Helper()
	stayed := m.Report().Libraries
	i := slices.IndexFunc(stayed, func(l report.Library) bool { return strings.Contains(l.Path, path) })
	if i < 0 || !strings.Contains(stayed[i].Reason, reason) {
		f.Fatalf("these stayed: %+v\nwant %s, because %s", stayed, path, reason)
	}
	return stayed[i]
}

func TestRebuiltLibraryIsANewOne(t *testing.T) {
	f := newFixture(t)
	program := f.program(callsValue)
	var modules []*Module
	for version, flags := range [][]string{nil, nil, {"-Wl,-z,nodelete"}, nil} {
		path := f.library("a", fmt.Sprintf("int64_t value(void) { return %d; }", version), append(flags, "-Wl,-soname,librebuilt.so")...)
		modules = append(modules, f.load(program, Options{Libraries: []string{path}}))
		f.wantResult(f.load(program, Options{Libraries: []string{path}}), uint64(version), "run")
	}
	for version, m := range modules {
		f.wantResult(m, uint64(version), "run")
	}
}

func TestSharedLibraryGoesWithItsLastUser(t *testing.T) {
	f := newFixture(t)
	a := f.hookLibrary("a", `static void (*kept)(void); void keep(void (*f)(void)) { kept = f; } DOWN static void last(void) { kept(); }`)
	if err := os.Symlink(a, f.path("alias.so")); err != nil {
		t.Fatal(err)
	}
	program := f.program(`void keep(void (*)(void)), host(void); static void back(void) { host(); } void run(void) { keep(back); }`)
	calledBack := 0
	first := f.load(program, Options{Libraries: []string{a}, Hosts: hosts{"host": func([]uint64) error { calledBack++; return nil }}})
	second := f.load(f.program(`void run(void) {}`), Options{Libraries: []string{f.path("alias.so")}})
	f.call(first, "run")
	f.close(first)
	f.wantSaid("a_up a_init")
	if !f.wantStayed(first, a, "another module").Shared || !strings.Contains(first.Report().CodeKept, a) || !codeIsMapped(first) {
		t.Errorf("the report is %+v", first.Report())
	}
	f.close(second)
	f.wantSaid("a_destroy a_down")
	if calledBack != 1 || first.Report().CodeKept != "" || codeIsMapped(first) || isMapped(a) {
		t.Errorf("called back %d times, and the report is %+v", calledBack, first.Report())
	}
}

func TestPinnedHookLibraryIsInitialisedOnce(t *testing.T) {
	f := newFixture(t)
	options := Options{Libraries: []string{f.hookLibrary("a", "", "-Wl,-z,nodelete")}}
	program := f.program(`void run(void) {}`)
	for range 2 {
		m := f.load(program, options)
		f.close(m)
		f.wantStayed(m, "liba.so", "NODELETE")
	}
	f.wantSaid("a_up a_init")
}

func TestDestroyedLibraryThatStayedIsRefused(t *testing.T) {
	f := newFixture(t)
	a := Options{Libraries: []string{f.hookLibrary("a", "")}}
	b := Options{Libraries: []string{f.library("b", "", "-Wl,--no-as-needed", "-la")}}
	program := f.program(`void run(void) {}`)
	first, user := f.load(program, a), f.load(program, b)
	f.close(first)
	f.wantStayed(first, "liba.so", "another library")
	_, err := Load(program, a)
	f.wantError(err, "liba.so", "destroy hook has run")
	f.close(user)
	f.close(f.load(program, a))
	f.wantSaid("a_up a_init a_destroy a_down a_up a_init a_destroy a_down")
}

func TestReasonsForStaying(t *testing.T) {
	f := newFixture(t)
	program := f.program(callsValue)
	f.library("fixed", "", "-Wl,-z,nodelete")
	for _, c := range []struct{ listed, stays, reason string }{
		{f.library("u", `inline int &n() { static int only; return only; } extern "C" int64_t value() { return n(); }`, "-x", "c++"), "libu.so", "unique symbol"},
		{f.library("t", `struct S { ~S() { say("x"); } }; extern "C" int64_t value() { thread_local S s; return 0; }`, "-x", "c++"), "libt.so", "thread-local"},
		{f.library("d", `int64_t value(void) { return 0; }`, "-Wl,--no-as-needed", "-lfixed"), "libfixed.so", "came with libd.so, and it is marked NODELETE"},
	} {
		m := f.load(program, Options{Libraries: []string{c.listed}})
		f.call(m, "run")
		f.close(m)
		if l := f.wantStayed(m, c.stays, c.reason); l.Engine || l.Shared {
			t.Errorf("%+v is a finding", l)
		}
	}
}

// This also holds our layout of llvm::StringMap against the real header.
func TestInitHookExports(t *testing.T) {
	f := newFixture(t)
	build := func(name string) string {
		return f.library(name, `
			#include "llvm/ADT/StringMap.h"
			#include <string>
			static int64_t value() { return 7; }
			extern "C" void __mlir_runner_init(llvm::StringMap<void *> &table) {
				for (int i = 0; i < 100; i++) table["name" + std::to_string(i)] = (void *)value;
				table["value"] = (void *)value;
				table.erase("name5");
			}
			extern "C" void __mlir_runner_destroy() {}`,
			"-x", "c++", "-fno-gnu-unique", "-isystem", testenv.LLVM+"/include", "-L"+testenv.LLVM+"/lib", "-lLLVM")
	}
	a := build("a")
	m := f.load(f.program(callsValue), Options{Libraries: []string{a}})
	f.wantResult(m, 7, "run")

	_, err := Load(f.program(`void name5(void), name99(void); void run(void) { name5(); name99(); }`), Options{Libraries: []string{a}})
	f.wantError(err, "unresolved symbol: name5")
	content, _ := os.ReadFile(a)
	if err := os.WriteFile(f.path("libcopy.so"), content, 0o700); err != nil {
		t.Fatal(err)
	}
	_, err = Load(m.program, Options{Libraries: []string{a, f.path("libcopy.so")}})
	f.wantError(err, "liba.so", "libcopy.so", "both export name0")
	f.close(m)
	if isMapped(a) || isMapped(f.path("libcopy.so")) {
		t.Errorf("a hook library stayed: %+v", m.Report().Libraries)
	}
}

func TestBadLibraries(t *testing.T) {
	f := newFixture(t)
	program := f.program(`SAYS(up, UP)`)
	good := f.hookLibrary("good", "")
	content, _ := os.ReadFile(good)
	for name, content := range map[string][]byte{"cut.so": content[:len(content)/2], "text.so": []byte("INPUT(-lm)"), "empty.so": nil} {
		if err := os.WriteFile(f.path(name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for path, cause := range map[string]string{
		f.path("absent.so"): "no such file",
		"libabsent.so":      "No such file",
		f.dir:               "not a regular file",
		"":                  "not a regular file",
		f.path("cut.so"):    "cut short",
		f.path("text.so"):   "invalid ELF header",
		f.path("empty.so"):  "invalid ELF header",
		f.library("needy", "void nowhere(void); void use(void) { nowhere(); }"): "undefined symbol: nowhere",
	} {
		_, err := Load(program, Options{Libraries: []string{good, path}})
		if failed, ok := errors.AsType[*LibraryError](err); !ok || failed.Path != path {
			t.Errorf("%s: the error is %v", path, err)
		}
		f.wantError(err, path, cause)
		f.wantSaid("good_up good_init good_destroy good_down")
	}
}

func TestLibraryByBareName(t *testing.T) {
	f := newFixture(t)
	f.library("here", "int64_t value(void) { return 1; }")
	t.Chdir(f.dir)
	m := f.load(f.program(callsValue), Options{Libraries: []string{"libm.so.6", "libhere.so"}})
	f.wantResult(m, 1, "run")
	f.close(m)
	if !f.wantStayed(m, "libm.so.6", "loaded before").Shared || isMapped(f.path("libhere.so")) {
		t.Errorf("these stayed: %+v", m.Report().Libraries)
	}
}

func TestResultsGoBackToALibrarysAllocator(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `static char arena[] = "arena"; void *malloc(size_t n) { return n ? arena : 0; } void free(void *p) { say("free_%s|", (char *)p); }`, "-fno-builtin")
	m := f.load(f.program(`void *run(void) { return malloc(1); }`), Options{Libraries: []string{a}})
	m.Free(pointer(f.call(m, "run")))
	f.wantSaid("free_arena")
}

func TestGlobalRetry(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `int64_t earlier(void) { return 9; }`)
	b := f.library("b", `int64_t earlier(void); int64_t value(void) { return earlier(); }`)
	program := f.program(`int64_t value(void), earlier(void); int64_t (*volatile pointer)(void) = earlier; int64_t run(void) { return value() + pointer(); }`)
	_, err := Load(program, Options{Libraries: []string{a, b}})
	f.wantError(err, "undefined symbol: earlier")
	m := f.load(program, Options{Libraries: []string{a, b}, GlobalRetry: true})
	f.wantResult(m, 18, "run")
	f.close(m)
	if isMapped(a) || codeIsMapped(m) {
		t.Errorf("the report is %+v", m.Report())
	}
}

func TestHooksAlternateUnderConcurrentLoads(t *testing.T) {
	f := newFixture(t)
	a := f.hookLibrary("a", "int64_t value(void) { return 1; }")
	program := f.program(callsValue)
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 100 {
				m, err := Load(program, Options{Libraries: []string{a}, OwnThread: i%2 == 0})
				if err == nil {
					_, err = try(m, "run")
					err = errors.Join(err, m.Close())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	said := f.heard()
	if rest := strings.ReplaceAll(said+" ", "a_up a_init a_destroy a_down ", ""); said == "" || rest != "" || isMapped(a) {
		t.Errorf("out of order: %q", rest)
	}
}

func TestRealLibrariesUnload(t *testing.T) {
	for name, source := range map[string]string{
		"libamdhip64.so.5": `int hipGetDeviceCount(int *); int64_t run(void) { int count; hipGetDeviceCount(&count); return 256; }`,
		"libopenblas.so.0": `
			void openblas_set_num_threads(int), cblas_sgemm(int, int, int, int, int, int, float, float *, int, float *, int, float, float *, int);
			static float a[256 * 256], c[256 * 256];
			int64_t run(void) {
				for (int i = 0; i < 256 * 256; i++) a[i] = 1;
				openblas_set_num_threads(2);
				cblas_sgemm(101, 111, 111, 256, 256, 256, 1, a, 256, a, 256, 0, c, 256);
				return c[77];
			}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			stem, _, _ := strings.Cut(name, ".")
			m := f.load(f.program(source), Options{Libraries: []string{name}, OwnThread: true, Audit: true})
			f.wantResult(m, 256, "run")
			if !isMapped(stem) {
				t.Fatal("it was never mapped")
			}
			f.close(m)
			if r := m.Report(); isMapped(stem) || r.Threads != nil {
				t.Errorf("left behind: %+v, %+v", r.Libraries, r.Threads)
			}
		})
	}
}

func TestRealLibrariesArePinned(t *testing.T) {
	f := newFixture(t)
	program := f.program(`void run(void) {}`)
	for _, name := range []string{"libomp.so", "libmlir_c_runner_utils.so"} {
		m := f.load(program, Options{Libraries: []string{testenv.LLVM + "/lib/" + name}})
		f.close(m)
		if l := f.wantStayed(m, name, "NODELETE"); l.Engine || l.Shared {
			t.Errorf("%+v is a finding", l)
		}
	}
}

func TestRuntimeLibrariesOpenOnDemand(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`
		int omp_get_max_threads(void); void delSparseTensor(void *);
		int64_t run(void) { delSparseTensor(0); return omp_get_max_threads() > 0; }`), Options{})
	f.wantResult(m, 1, "run")
	f.close(m)
	if !f.wantStayed(m, "libomp", "engine").Engine || !f.wantStayed(m, "libmlir_c_runner_utils", "engine").Engine {
		t.Errorf("these stayed: %+v", m.Report().Libraries)
	}
}
