// Command mlirjit-compiler is mlirjit's compile half, and the only part that links LLVM. The other executables and the
// Go library start it and talk to it over its standard input and output; it is not run by hand.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	_ "github.com/mlirjit/mlirjit/internal/arenas" // spares address space
)

func main() {
	if len(os.Args) > 1 || term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "mlirjit-compiler is started by mlirjit and is not run by hand; try 'mlirjit --help'")
		os.Exit(2)
	}
	// A crash inside LLVM is told in one line, not in a dump of goroutines.
	debug.SetTraceback("none")
	if err := run(); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "mlirjit-compiler:", err)
		os.Exit(1)
	}
}

func run() error {
	// Some passes print, which must not land among the replies.
	replies, err := unix.FcntlInt(os.Stdout.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return err
	}
	if err := unix.Dup2(int(os.Stderr.Fd()), int(os.Stdout.Fd())); err != nil {
		return err
	}
	s := &server{replies: os.NewFile(uintptr(replies), "replies")}
	return s.serve(os.Stdin)
}
