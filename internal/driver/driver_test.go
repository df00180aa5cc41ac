package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("DRIVER_TEST_HOST") != "" {
		hostAPool()
	}
	testenv.Main(m)
}

func jobFor(function string) Job {
	return Job{
		Source:  fmt.Appendf(nil, "func.func @%s() { return }", function),
		Options: protocol.Options{Name: "test.mlir", OptLevel: protocol.DefaultOptLevel},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustRun(t *testing.T, job Job) *Result {
	t.Helper()
	result, err := Run(t.Context(), job)
	check(t, err)
	return result
}

// useScript makes a shell script the compiler, with an empty cache. In it, $real is the real one and $dir a folder.
func useScript(t *testing.T, script string) (dir string) {
	dir = t.TempDir()
	text := fmt.Sprintf("#!/bin/sh\nreal='%s/mlirjit-compiler' dir='%s'\n%s\n", os.Getenv("MLIRJIT_TEST_BIN"), dir, script)
	check(t, os.WriteFile(filepath.Join(dir, "compiler"), []byte(text), 0o700))
	t.Setenv("MLIRJIT_COMPILER", filepath.Join(dir, "compiler"))
	t.Setenv("MLIRJIT_CACHE", t.TempDir())
	return dir
}

// recordStarts is a script that is the real compiler. It returns the ids of the processes started so far.
func recordStarts(t *testing.T) func() []string {
	dir := useScript(t, `echo $$ >>"$dir/pids"; exec "$real"`)
	return func() []string {
		pids, _ := os.ReadFile(filepath.Join(dir, "pids"))
		return strings.Fields(string(pids))
	}
}

// answerWith makes the compiler a script that prints text and then sends reply with a real Program.
func answerWith(t *testing.T, text string, reply protocol.Reply) {
	var wire bytes.Buffer
	check(t, protocol.Write(&wire, reply, mustRun(t, jobFor("f")).Payload))
	dir := useScript(t, fmt.Sprintf(`printf '%s' >&2; cat "$dir/reply"`, text))
	check(t, os.WriteFile(filepath.Join(dir, "reply"), wire.Bytes(), 0o600))
}

func TestAHitStartsNoCompiler(t *testing.T) {
	started := recordStarts(t)
	job, stages := jobFor("f"), 0
	job.Stage = func(string) { stages++ }
	cold := mustRun(t, job)
	coldStages := stages
	warm := mustRun(t, job)
	if cold.Cached || !warm.Cached || len(started()) != 1 || coldStages == 0 || stages != coldStages {
		t.Errorf("cached %v then %v, with %d compilers and %d then %d stages", cold.Cached, warm.Cached, len(started()), coldStages, stages)
	}
	if stored, err := os.ReadFile(warm.Program.Path); err != nil || !bytes.Equal(stored, cold.Payload) || !reflect.DeepEqual(warm.Program, cold.Program) {
		t.Errorf("the cache does not hold the Program: %v", err)
	}
}

func TestWhatTheKeyCovers(t *testing.T) {
	recordStarts(t)
	mustRun(t, jobFor("f"))
	for name, change := range map[string]func(*Job){
		"the source":   func(j *Job) { j.Source = append(j.Source, ' ') },
		"its name":     func(j *Job) { j.Options.Name = "other.mlir" },
		"the level":    func(j *Job) { j.Options.OptLevel = 0 },
		"the CPU":      func(j *Job) { j.Options.CPU = "x86-64" },
		"a flag":       func(j *Job) { j.Options.CheckBounds = true },
		"NoCache":      func(j *Job) { j.NoCache = true },
		"what to emit": func(j *Job) { j.Options.Emit = protocol.EmitLLVM },
	} {
		job := jobFor("f")
		if change(&job); mustRun(t, job).Cached {
			t.Errorf("a hit, though %s changed", name)
		}
	}
	compiler, err := os.OpenFile(os.Getenv("MLIRJIT_COMPILER"), os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = compiler.WriteString("# rebuilt\n")
	check(t, errors.Join(err, compiler.Close()))
	if mustRun(t, jobFor("f")).Cached {
		t.Error("a hit, though the compiler changed")
	}
}

func TestADamagedEntryIsCompiledAgain(t *testing.T) {
	recordStarts(t)
	good := mustRun(t, jobFor("f"))
	flipped := bytes.Clone(good.Payload)
	flipped[len(flipped)/2] ^= 4
	for _, damaged := range [][]byte{flipped, good.Payload[:100], nil} {
		check(t, os.WriteFile(good.Program.Path, damaged, 0o600))
		if again := mustRun(t, jobFor("f")); again.Cached || again.Program.Function("f") == nil {
			t.Fatal("the damaged entry was used")
		}
		if !mustRun(t, jobFor("f")).Cached {
			t.Fatal("the entry was not repaired")
		}
	}
}

func TestACacheThatCannotBeWrittenCostsOnlyTime(t *testing.T) {
	t.Setenv("MLIRJIT_CACHE", "/dev/null/cache")
	if result := mustRun(t, jobFor("f")); result.CacheError == nil || result.Program.Path != "" {
		t.Errorf("got the error %v and the path %q", result.CacheError, result.Program.Path)
	}
}

func TestAHitRepeatsTheWarnings(t *testing.T) {
	warnings := []protocol.Diagnostic{{Severity: protocol.Warning, Message: "mind the gap"}}
	answerWith(t, "", protocol.Reply{Done: true, Diagnostics: warnings})
	mustRun(t, jobFor("f"))
	if warm := mustRun(t, jobFor("f")); !warm.Cached || !reflect.DeepEqual(warm.Warnings, warnings) {
		t.Errorf("cached %v, with %v", warm.Cached, warm.Warnings)
	}
}

func TestWhatLLVMPrintsIsShownEveryTime(t *testing.T) {
	answerWith(t, "said;", protocol.Reply{Done: true})
	var stderr strings.Builder
	job := jobFor("f")
	job.Stderr = &stderr
	mustRun(t, job)
	if mustRun(t, job); stderr.String() != "said;said;" {
		t.Errorf("got %q", stderr.String())
	}
}

func TestCompileError(t *testing.T) {
	_, err := Compile(t.Context(), []byte("\n  nonsense"), protocol.Options{Name: "bad.mlir"})
	failure, ok := errors.AsType[*CompileError](err)
	if !ok || failure.Phase != protocol.PhaseParse || !strings.HasPrefix(err.Error(), "bad.mlir:2:3: error: ") {
		t.Errorf("got %#v", err)
	}
}

func TestABrokenCompilerGivesOneLine(t *testing.T) {
	for script, want := range map[string]string{
		`kill -SEGV $$`: "crashed (signal: segmentation fault",
		`kill -KILL $$`: "the machine may have run out of memory",
		`exit 0`:        "ended without an answer",
		`echo "usage: some other program"; cat >/dev/null`:                                          "is not the compiler of this mlirjit",
		`printf 'LLVM ERROR: no\nSIGABRT: abort\nPC=0x1 m=0\n\ngoroutine 1:\nx.go:1\n' >&2; exit 2`: "crashed (exit status 2): LLVM ERROR: no",
		`printf 'fatal error: out of memory\n\nruntime stack:\nx.go:1\n' >&2; exit 2`:               "(exit status 2): out of memory",
		`ulimit -v 300000; exec "$real"`:                                                            "crashed",
	} {
		useScript(t, script)
		_, err := Run(t.Context(), jobFor("f"))
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "\n") || strings.Contains(text, ".go:") {
			t.Errorf("%s: got %q, want %q", script, text, want)
		}
	}
}

func TestAMissingCompiler(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for value, want := range map[string]string{"/no/such": `MLIRJIT_COMPILER is "/no/such": no such file`, "": "neither beside this program nor on PATH"} {
		t.Setenv("MLIRJIT_COMPILER", value)
		if _, err := Run(t.Context(), jobFor("f")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheContextEndsACompilerThatIsStuck(t *testing.T) {
	dir := useScript(t, `echo $$ >"$dir/pid"; cat "$dir/stage"; exec sleep 600`)
	var wire bytes.Buffer
	check(t, protocol.Write(&wire, protocol.Reply{Stage: "parse"}, nil))
	check(t, os.WriteFile(filepath.Join(dir, "stage"), wire.Bytes(), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	job := jobFor("f")
	job.Stage = func(string) { cancel() }
	_, err := Run(ctx, job)
	pid, _ := os.ReadFile(filepath.Join(dir, "pid"))
	if !errors.Is(err, context.Canceled) || running(strings.TrimSpace(string(pid))) {
		t.Errorf("got %v, or process %s still runs", err, pid)
	}
}

// running is false for a zombie, which in a container may have no one to reap it.
func running(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}
