package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestScripts(t *testing.T) {
	root, err := testenv.Root()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("LLVM", testenv.LLVM)
			env.Setenv("MLIRJIT_CACHE", filepath.Join(env.WorkDir, ".cache"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "perf" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.Command("perf", "record", "-o", "-", "true").Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"ends": ends, "resave": resave, "patch": patch},
	})
}

// ends STATUS COMMAND... runs a command that must end with that status, or by a signal such as SIGSEGV, and print no Go trace.
func ends(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = strconv.Itoa(exit.ExitCode()), nil
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			got = unix.SignalName(status.Signal())
		}
	}
	ts.Check(err)
	if got != args[0] {
		ts.Fatalf("ended with %s, want %s", got, args[0])
	}
	if strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("a Go trace was printed")
	}
}

// resave ENCODING FROM TO writes a file again as Windows programs do, with a byte-order mark and CRLF.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	encodings := map[string]encoding.Encoding{
		"utf-8":    unicode.UTF8BOM,
		"utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	text, err := encodings[args[0]].NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o666))
}

// patch FILE OLD NEW replaces the first occurrence of some text in a binary file.
func patch(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), fmt.Append(nil, before, args[2], after), 0o666))
}
