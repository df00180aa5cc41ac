package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

const childVariable = "MLIRJIT_TEST_CHILD"

// childJob is a process that loads a Program, calls its function "run", and ends through Exit without closing it.
type childJob struct {
	Program               string
	Libraries             []string
	OwnThread, EndProcess bool
	Close                 bool
}

func childMain(encoded string) {
	check := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			Exit(99)
		}
	}
	var job childJob
	check(json.Unmarshal([]byte(encoded), &job))
	file, err := os.ReadFile(job.Program)
	check(err)
	program, err := artifact.Decode(file)
	check(err)
	m, err := Load(program, Options{Libraries: job.Libraries, OwnThread: job.OwnThread, EndProcess: job.EndProcess, Threads: 2})
	check(err)
	_, err = try(m, "run")
	check(err)
	if job.Close {
		check(m.Close())
	}
	Exit(0)
}

func (f fixture) runChild(program *artifact.Program, job childJob) (status int, output string) {
	f.Helper()
	job.Program = f.path("program")
	encoded, err := json.Marshal(job)
	if err = errors.Join(err, os.WriteFile(job.Program, program.Bytes, 0o600)); err != nil {
		f.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+string(encoded))
	bytes, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(bytes)
}

func TestEndsOfTheProcess(t *testing.T) {
	f := newFixture(t)
	a := f.hookLibrary("a", `
		SAYS(a_handler,)
		void start(void) { atexit(a_handler); }
		void quit(void) { exit(4); }
		void through(void (*f)(void)) { f(); say("BAD|"); }
		static void *leave(void *unused) { (void)unused; exit(5); }
		void quit_elsewhere(void) { pthread_t t; pthread_create(&t, 0, leave, 0); pthread_join(t, 0); }`)
	pinned := f.hookLibrary("p", "", "-Wl,-z,nodelete")
	leavesEarly := f.library("early", `UP static void up(void) { exit(7); }`)
	leavesLate := f.library("late", `DOWN static void down(void) { exit(8); }`)
	const common = `
		#include <sys/wait.h>
		void start(void), quit(void), through(void (*)(void)), quit_elsewhere(void), keep(const char *, void (*)(void));
		void mlirAsyncRuntimeExecute(void *, void (*)(void)), mlirAsyncRuntimeAwaitToken(void *), *mlirAsyncRuntimeCreateToken(void);
		SAYS(handler,) SAYS(last, __attribute__((destructor(200))))
		static void stop(void) { abort(); }
		static void leave(void) { exit(6); }
	`
	const whole = "handler last a_destroy a_down a_handler"
	b := f.hookLibrary("b", "")
	keeper := f.library("keeper", `
		static const char *text; static void (*callback)(void);
		void keep(const char *t, void (*f)(void)) { text = t; callback = f; }
		DOWN static void down(void) { say("%s|", text); if (callback) callback(); }`, "-Wl,-z,nodelete")
	for name, c := range map[string]struct {
		source, said, output string
		status               int
		job                  childJob
	}{
		"Exit":                 {source: `void run(void) { atexit(handler); start(); printf("kept"); }`, said: whole, output: "kept"},
		"a library exits":      {source: `void run(void) { atexit(handler); start(); quit(); }`, said: whole, status: 4},
		"its thread exits":     {source: `void run(void) { start(); atexit(handler); quit_elsewhere(); }`, said: whole, status: 5},
		"exit under a library": {source: `void run(void) { atexit(handler); start(); through(leave); }`, said: whole, status: 6},
		"exit ends it":         {source: `void run(void) { atexit(handler); start(); leave(); }`, said: whole, status: 6, job: childJob{EndProcess: true}},
		"a constructor exits":  {source: `UP static void up(void) { atexit(handler); start(); quit(); }`, said: whole, status: 4},
		"a destructor exits":   {source: `DOWN static void down(void) { quit(); } void run(void) { atexit(handler); start(); }`, said: whole, status: 4, job: childJob{Close: true}},
		"exit inside exit":     {source: `DOWN static void down(void) { through(leave); } void run(void) { atexit(handler); start(); quit(); }`, said: whole, status: 6},
		"exit inside Exit":     {source: `DOWN static void down(void) { quit(); } void run(void) { atexit(handler); start(); }`, said: whole, status: 4},
		"exit inside dlopen":   {source: `void run(void) {}`, said: "a_destroy a_down", status: 7, job: childJob{Libraries: []string{leavesEarly}}},
		"exit inside dlclose":  {source: `void run(void) {}`, said: "last a_destroy a_down", status: 8, job: childJob{Libraries: []string{leavesLate}, Close: true}},
		"a task exits": {
			source: `void run(void) { atexit(handler); start(); mlirAsyncRuntimeExecute(0, quit); mlirAsyncRuntimeAwaitToken(mlirAsyncRuntimeCreateToken()); }`,
			said:   whole, status: 4,
		},
		"a constructor's thread exits": {source: `UP static void up(void) { start(); atexit(handler); quit_elsewhere(); }`, said: whole, status: 5},
		"a destructor's thread exits": {
			source: `DOWN static void down(void) { quit_elsewhere(); } void run(void) { start(); atexit(handler); }`,
			said:   whole, status: 5, job: childJob{Close: true},
		},
		"libraries go in reverse under a running call": {
			source: `void run(void) { quit_elsewhere(); }`,
			said:   "b_up b_init last b_destroy a_destroy b_down a_down", status: 5, job: childJob{Libraries: []string{b}},
		},
		"and under a thread that is left": {
			source: `static void *idle(void *unused) { for (;;) usleep(100); } void run(void) { pthread_t t; pthread_create(&t, 0, idle, 0); }`,
			said:   "b_up b_init last b_destroy a_destroy b_down a_down", job: childJob{Libraries: []string{b}, Close: true, EndProcess: true},
		},
		"the first exit wins": {
			source: `static sem_t begun;
				static void slow(void) { sem_post(&begun); usleep(50000); }
				static void *elsewhere(void *unused) { quit(); return unused; }
				void run(void) { pthread_t t; atexit(handler); start(); atexit(slow); pthread_create(&t, 0, elsewhere, 0); while (sem_wait(&begun)); }`,
			said: whole, status: 4,
		},
		"data outlasts a command's Close": {
			source: `void run(void) { keep("text", 0); }`,
			said:   "last a_destroy a_down text", job: childJob{Libraries: []string{keeper}, Close: true, EndProcess: true},
		},
		"a kept callback's handler": {
			source: `static void late(void) { atexit(handler); } void run(void) { keep("text", late); }`,
			said:   "last a_destroy a_down text handler", job: childJob{Libraries: []string{keeper}, Close: true},
		},
		"a kept callback calls a library that has gone": {
			source: `static void late(void) { start(); } void run(void) { keep("text", late); }`,
			said:   "last a_destroy a_down text", job: childJob{Libraries: []string{keeper}, Close: true}, status: 134,
			output: "mlirjit: a library called back into a closed module, which called another library that has unloaded\n",
		},
		"a forked child exits": {source: `void run(void) { if (!fork()) quit(); wait(0); atexit(handler); start(); }`, said: "a_down " + whole},
		"trap under a library": {source: `void run(void) { printf("kept"); through(stop); }`, output: "keptmlirjit: the module called abort\n", status: 134},
		"trap ends it":         {source: `void run(void) { printf("kept"); stop(); }`, output: "keptmlirjit: the module called abort\n", status: 134, job: childJob{EndProcess: true}},
		"a pinned library":     {source: `void run(void) {}`, said: "p_up p_init last a_destroy a_down p_destroy p_down", job: childJob{Libraries: []string{pinned}, Close: true}},
	} {
		program := f.program(common + c.source)
		c.job.Libraries = append([]string{a}, c.job.Libraries...)
		for _, c.job.OwnThread = range []bool{false, true} {
			status, output := f.runChild(program, c.job)
			if said, want := f.heard(), strings.TrimSpace("a_up a_init "+c.said); status != c.status || output != c.output || said != want {
				t.Errorf("%s, own thread %t: status %d, printed %q, said %q\nwant %d, %q, %q", name, c.job.OwnThread, status, output, said, c.status, c.output, want)
			}
		}
	}
}
