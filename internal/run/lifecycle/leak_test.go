package lifecycle

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

func countDescriptors() int {
	entries, _ := os.ReadDir("/proc/self/fd")
	return len(entries)
}

// countCode counts the executable mappings. Others come and go with Go's heap and threads.
func countCode() int {
	maps, _ := os.ReadFile("/proc/self/maps")
	return bytes.Count(maps, []byte(" r-xp "))
}

const counterSource = `static int64_t count, *volatile place = &count; int64_t next(void) { return ++*place; } void stop(void) { abort(); }`

func TestCyclesLeaveNothing(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `
		static pthread_t worker; static sem_t stop;
		static void *serve(void *unused) { while (sem_wait(&stop)) {} return unused; }
		static void nothing(void) {}
		UP static void up(void) { atexit(nothing); sem_init(&stop, 0, 0); pthread_create(&worker, 0, serve, 0); }
		DOWN static void down(void) { sem_post(&stop); pthread_join(worker, 0); }`)
	program := f.program(counterSource + `
		#include <malloc.h>
		static void nothing(void) {}
		int64_t heap(void) { atexit(nothing); return mallinfo2().uordblks; }`)
	const warm, cycles = 200, 2200
	var descriptors, code int
	var heap, warmHeap int64
	for i := range cycles {
		m := f.load(program, Options{Libraries: []string{a}, OwnThread: true})
		f.wantResult(m, 1, "next")
		heap = int64(f.call(m, "heap"))
		f.close(m)
		if i == warm {
			descriptors, code, warmHeap = countDescriptors(), countCode(), heap
		}
		if i%warm == 0 {
			f.wantThreads(m, 0, 0)
		}
	}
	// malloc's smallest block is twice this.
	if heap-warmHeap > 16*(cycles-warm) {
		t.Errorf("C's heap went from %d to %d bytes", warmHeap, heap)
	}
	if d, c := countDescriptors(), countCode(); d > descriptors || c > code {
		t.Errorf("descriptors went from %d to %d, and code mappings from %d to %d", descriptors, d, code, c)
	}
}

func TestManyLiveModulesShareNothing(t *testing.T) {
	f := newFixture(t)
	program := f.program(counterSource)
	threadLocal := f.program(`static __thread int64_t count = 41; int64_t next(void) { return ++count; }`)
	descriptors, code := countDescriptors(), countCode()
	modules := make([]*Module, 1500)
	for i := range modules {
		modules[i] = f.load(program, Options{})
		f.wantResult(modules[i], 1, "next")
	}
	last := f.load(threadLocal, Options{OwnThread: true})
	f.wantResult(last, 42, "next")
	f.close(last)
	if open := countDescriptors() - descriptors; open > 500 {
		t.Errorf("they hold %d descriptors", open)
	}
	for _, m := range modules {
		f.wantResult(m, 2, "next")
		_, err := try(m, "stop")
		f.wantError(err, "the module called abort")
		f.close(m)
	}
	// The first trap loads the unwinder.
	if d, c := countDescriptors(), countCode(); d > descriptors || c > code+1 {
		t.Errorf("descriptors went from %d to %d, and code mappings from %d to %d", descriptors, d, code, c)
	}
}

func TestFromFile(t *testing.T) {
	f := newFixture(t)
	program, other := *f.program(counterSource), f.program(`int64_t next(void) { return 0; }`)
	program.Path = f.path("program")
	for _, content := range []*artifact.Program{&program, other} {
		if err := os.WriteFile(program.Path, content.Bytes, 0o600); err != nil {
			t.Fatal(err)
		}
		first, second := f.load(&program, Options{FromFile: true}), f.load(&program, Options{FromFile: true})
		f.wantResult(first, 1, "next")
		f.wantResult(second, 1, "next")
		if isMapped(program.Path) != (content == &program) {
			t.Errorf("the file is mapped: %t", isMapped(program.Path))
		}
		f.close(first)
		f.close(second)
	}
}

func TestAuditFindsHeapBlocks(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`
		void *volatile sink;
		void *run(int64_t count) {
			#pragma nounroll
			while (count--) sink = malloc(100);
			sink = calloc(2, 4);
			sink = realloc(sink, 64);
			void *kept = sink;
			free(sink = aligned_alloc(64, 64));
			sink = kept;
			return malloc(5);
		}`), Options{Audit: true})
	m.Free(pointer(f.call(m, "run", 3)))
	f.close(m)
	blocks := m.Report().Blocks
	if !slices.EqualFunc(blocks, []report.Blocks{{Count: 3, Bytes: 300}, {Count: 1, Bytes: 64}}, func(got, want report.Blocks) bool {
		return got.Count == want.Count && got.Bytes == want.Bytes && got.Caller != 0
	}) {
		t.Errorf("the blocks are %+v", blocks)
	}
}

func TestThreadsThatOutliveTheModule(t *testing.T) {
	f := newFixture(t)
	const starter = `
		static void *idle(void *name) { if (name) pthread_setname_np(pthread_self(), name); for (;;) usleep(1000); return 0; }
		static void start_idle(const char *name) { pthread_t t; pthread_create(&t, 0, idle, (void *)name); }`
	a := f.library("a", starter+`UP static void up(void) { start_idle(0); start_idle("renamed"); }`, "-Wl,-z,nodelete")
	m := f.load(f.program(`void run(void) {}`), Options{Libraries: []string{a}, OwnThread: true, Audit: true})
	f.close(m)
	f.eventually("both threads are reported", func() bool {
		threads := m.Report().Threads
		return len(threads) == 2 && threads[1].Name == "renamed"
	})

	b := f.hookLibrary("b", "")
	m = f.load(f.program(starter+`void run(void) { start_idle(0); }`), Options{Libraries: []string{b}, OwnThread: true})
	f.call(m, "run")
	f.close(m)
	if r := m.Report(); len(r.Threads) != 1 || r.CodeKept == "" || !codeIsMapped(m) || !isMapped(b) {
		t.Errorf("the report is %+v", r)
	}
}

func TestCommandsOutliveAThreadInAnUnloadedLibrary(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `
		static volatile int64_t turns;
		static void *spin(void *unused) { for (;;) if (++turns % 1000 == 0) usleep(10); return unused; }
		SAYS(ends_no_thread, DOWN)
		UP static void up(void) { pthread_t t; pthread_create(&t, 0, spin, 0); while (!turns) usleep(10); }`)
	if err := os.WriteFile(f.path("program"), f.program(`void run(void) {}`).Bytes, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("mlirjit", "audit", f.path("program"), "--lib", a, "--cycles", "20")
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 3 || !bytes.Contains(output, []byte("thread")) {
		t.Errorf("%s:\n%s", cmd.ProcessState, output)
	}
}

func TestLibraryStaysForAThreadThatNothingWouldEnd(t *testing.T) {
	f := newFixture(t)
	const loop = `static volatile int turns; static void *loop(void *unused) { for (;; turns++) usleep(1000); return unused; }`
	const start = loop + `void start(void) { pthread_t t; pthread_create(&t, 0, loop, 0); }`
	program := f.program(`void start(void); void run(void) { start(); }`)
	c := f.library("c", start)
	cxx := f.library("cxx", "#include <thread>\n"+loop+`extern "C" void start() { std::thread([] { loop(0); }).detach(); }`, "-x", "c++")
	dependency := f.library("dependency", start)
	for listed, stays := range map[string]string{
		c: c, cxx: cxx,
		f.library("dependent", "", "-Wl,--no-as-needed", "-ldependency"):                                          dependency,
		f.library("openmp", "void start(void) {\n#pragma omp parallel num_threads(2)\nusleep(1);\n}", "-fopenmp"): "libgomp",
	} {
		m := f.load(program, Options{Libraries: []string{listed}})
		f.call(m, "run")
		f.close(m)
		left := m.Report().Libraries
		if len(left) == 0 || !strings.Contains(left[0].Path, stays) || !strings.Contains(left[0].Reason, "a thread that it started") ||
			!isMapped(stays) || isMapped(listed) != (listed == stays) {
			t.Errorf("%s left %+v", listed, left)
		}
	}

	for _, unloads := range []string{
		f.library("idle", loop+`void start(void) {} void never(pthread_t *t) { pthread_create(t, 0, loop, 0); }`),
		f.library("brief", `static void *brief(void *unused) { usleep(2000); return unused; }
			void start(void) { pthread_t t; pthread_create(&t, 0, brief, 0); pthread_detach(t); }`),
	} {
		// Now and then the thread has not run at all when the module closes.
		for range 20 {
			m := f.load(program, Options{Libraries: []string{unloads}})
			f.call(m, "run")
			if f.close(m); isMapped(unloads) {
				t.Fatalf("%s stayed: %+v", unloads, m.Report().Libraries)
			}
		}
	}
}

func TestLargeBlocksAreUsedAgainAndThenFreed(t *testing.T) {
	f := newFixture(t)
	program := f.program(`
		#include <malloc.h>
		enum { SIZE = 100 << 20 };
		uint64_t mapped(void) { return mallinfo2().hblkhd / SIZE; }
		uint64_t again(void) {
			volatile char *first = malloc(SIZE), *second = malloc(SIZE), *third = malloc(SIZE);
			third[SIZE / 2] = 7;
			free((char *)first), free((char *)second), free((char *)third);
			volatile char *next = malloc(SIZE - 100);
			char left = next[SIZE / 2];
			free((char *)next);
			return left;
		}
		uint64_t larger(void) { void *block = malloc(SIZE * 3 / 2); uint64_t count = mapped(); free(block); return count; }`)
	m, probe := f.load(program, Options{}), f.load(program, Options{})
	f.wantResult(m, 7, "again")
	f.wantResult(probe, 2, "mapped")
	f.wantResult(m, 1, "larger")
	f.close(m)
	f.wantResult(probe, 0, "mapped")
}

func TestLoadsWhereProcIsMissingOrAnothers(t *testing.T) {
	f := newFixture(t)
	if err := os.WriteFile(f.path("program"), f.program(`void run(void) { say("ran"); }`).Bytes, 0o600); err != nil {
		t.Fatal(err)
	}
	isolated := func(script string) *exec.Cmd {
		return exec.Command("unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c", script, "sh", f.path("program"))
	}
	if output, err := isolated("mount -t tmpfs none /proc").CombinedOutput(); err != nil {
		t.Skipf("namespaces are not allowed here: %s", output)
	}
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for _, prepare := range []string{"true", "mount -t tmpfs none /proc"} {
		if output, err := isolated(prepare + ` && mlirjit run "$1" -e run`).CombinedOutput(); err != nil {
			t.Errorf("after %s: %v\n%s", prepare, err, output)
		}
		f.wantSaid("ran")
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
