package lifecycle

import (
	"fmt"
	"os"
	"testing"
)

// The loader would answer the name of an image that stayed with that image, whatever file has the name by then.
func TestImageThatStaysIsNotTakenForTheNext(t *testing.T) {
	f := newFixture(t)
	pin := f.library("pin", `
		#include <dlfcn.h>
		void *pin(void *inside) { Dl_info info; dladdr(inside, &info); return dlopen(info.dli_fname, RTLD_LAZY); }`)
	const source = `void *pin(void *); static char here; int64_t run(void) { return pin(&here) ? %d : 0; }`
	first, second := f.program(fmt.Sprintf(source, 1)), f.program(fmt.Sprintf(source, 2))
	m := f.load(first, Options{Libraries: []string{pin}})
	f.wantResult(m, 1, "run")
	f.close(m)
	f.wantResult(f.load(second, Options{Libraries: []string{pin}}), 2, "run")
}

func TestFoundationIsTheOneThatTheLoaderChooses(t *testing.T) {
	f, elsewhere := newFixture(t), newFixture(t)
	t.Setenv("LD_LIBRARY_PATH", elsewhere.dir)
	program := f.program(callsValue)
	for tag, want := range map[string]uint64{"disable": 1, "enable": 2} {
		name := "LLVM" + tag + fmt.Sprint(os.Getpid())
		f.library(name, `int64_t which(void) { return 1; }`, "-Wl,-soname,lib"+name+".so")
		elsewhere.library(name, `int64_t which(void) { return 2; }`, "-Wl,-soname,lib"+name+".so")
		user := f.library(tag, `int64_t which(void); int64_t value(void) { return which(); }`, "-l"+name, "-Wl,--"+tag+"-new-dtags")
		f.wantResult(f.load(program, Options{Libraries: []string{user}}), want, "run")
	}
}

func TestFiniFunctionKeepsItsPlaceAtExit(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `SAYS(a_down, DOWN) void quit(void) { exit(0); }
		static void *leave(void *unused) { quit(); return unused; }
		void quit_elsewhere(void) { pthread_t t; pthread_create(&t, 0, leave, 0); pthread_join(t, 0); }`)
	b := f.library("b", `SAYS(b_down, DOWN) void b_fini(void) { say("b_fini|"); }`, "-Wl,-fini,b_fini")
	f.runChild(f.program(`void quit_elsewhere(void); void run(void) { quit_elsewhere(); }`), childJob{Libraries: []string{a, b}})
	f.wantSaid("b_down b_fini a_down")
}
