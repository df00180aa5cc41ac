package audit

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestCommand(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("MLIRJIT_CACHE", env.WorkDir+"/cache")
			env.Setenv("LLVM", testenv.LLVM)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"audit": runAudit, "json": compactJSON},
	})
}

// runAudit is the script command "audit STATUS ARGS...".
func runAudit(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("mlirjit", append([]string{"audit"}, args[1:]...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// compactJSON is the script command "json FILE", which prints a JSON file on one line, with its keys sorted.
func compactJSON(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	ts.Check(json.NewEncoder(ts.Stdout()).Encode(value))
}
