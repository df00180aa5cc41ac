package compile_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestMistakesThatTheOptimiserCanSeeStillFault(t *testing.T) {
	const source = `func.func @divide() -> i32 {
			%seven = arith.constant 7 : i32
			%zero = arith.constant 0 : i32
			%q = arith.divsi %seven, %zero : i32
			return %q : i32
		}
		func.func @load() -> i32 {
			%null = llvm.mlir.zero : !llvm.ptr
			%x = llvm.load %null : !llvm.ptr -> i32
			return %x : i32
		}
		llvm.func @unreachable() { llvm.unreachable }
		func.func @last_call() {
			%abort = arith.constant 6 : i32
			call @raise(%abort) : (i32) -> ()
			return
		}
		func.func private @raise(i32)`
	for entry, wanted := range map[string][]string{
		"divide": {"SIGFPE", "<stdin>:4"}, "load": {"SIGSEGV", "<stdin>:9"}, "unreachable": {"SIGILL"}, "last_call": {"SIGABRT", "<stdin>:15"},
	} {
		cmd := exec.CommandContext(t.Context(), "mlirjit", "run", "-", "-e", entry)
		cmd.Stdin = strings.NewReader(source)
		out, err := cmd.CombinedOutput()
		for _, want := range wanted {
			if err == nil || !strings.Contains(string(out), want) {
				t.Errorf("%s ended with %v and no %q:\n%s", entry, err, want, out)
			}
		}
	}
}
