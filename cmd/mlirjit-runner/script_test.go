package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("MLIRJIT_CACHE", env.WorkDir+"/cache")
			env.Setenv("LLVM", testenv.LLVM)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"same": same},
	})
}

// An outcome is all that a caller sees of a run.
type outcome struct {
	Status         int
	Stdout, Stderr string
}

// unlike matches what must differ: a buffer's address, and the line that only mlirjit-runner prints.
var unlike = regexp.MustCompile("base@ = 0x[0-9a-f]+|" + regexp.QuoteMeta(lowersNothing) + "\n")

// same is the script command "same [<FILE] ARGS...". It runs the real mlir-runner, then mlirjit-runner under that name
// twice, so that the second run meets the cache, and wants the same outcome each time. With "!" that must be a failure.
func same(ts *testscript.TestScript, fails bool, args []string) {
	stdin := ""
	if len(args) > 0 && strings.HasPrefix(args[0], "<") {
		stdin, args = ts.ReadFile(args[0][1:]), args[1:]
	}
	run := func(path string) outcome {
		var stdout, stderr strings.Builder
		cmd := exec.Command(path, args...)
		cmd.Args[0], cmd.Dir = "mlir-runner", ts.MkAbs(".")
		cmd.Env = []string{"PATH=" + ts.Getenv("PATH"), "MLIRJIT_CACHE=" + ts.Getenv("MLIRJIT_CACHE")}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
		if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
			ts.Check(err)
		}
		return outcome{cmd.ProcessState.ExitCode(), unlike.ReplaceAllString(stdout.String(), ""), unlike.ReplaceAllString(stderr.String(), "")}
	}
	want := run(testenv.LLVM + "/bin/mlir-runner")
	if fails != (want.Status != 0) {
		ts.Fatalf("mlir-runner: %#v", want)
	}
	for _, cache := range []string{"cold", "warm"} {
		if got := run("mlirjit-runner"); got != want {
			ts.Fatalf("with a %s cache:\n got %#v\nwant %#v", cache, got, want)
		}
	}
	fmt.Fprint(ts.Stdout(), want.Stdout)
	fmt.Fprint(ts.Stderr(), want.Stderr)
}
