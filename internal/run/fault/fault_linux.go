// Package fault reports a crash in native code: it flushes C's output, prints the signal and a backtrace with source
// lines, and ends the process by that signal.
//
// It is for commands, not for a library's host, since it takes these signals from Go's runtime: a nil dereference in Go
// is reported in the same way, and cannot be recovered.
//
// A crashed process can be trusted with little: its heap may be corrupt and its locks held. So the handler only
// collects addresses, and starts the executable again to look them up.
package fault

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#include "fault.h"
*/
import "C"

import (
	"os"

	_ "github.com/mlirjit/mlirjit/internal/run/native" // the handler calls its C
)

// Install must be the first thing that main does. The report starts with the command's name.
func Install(command string) {
	if len(os.Args) > 0 && os.Args[0] == C.MLIRJIT_FAULT_HELPER {
		printBacktrace(os.Stderr, os.Args[1:])
		os.Exit(0)
	}
	C.mlirjit_fault_install(C.CString(command))
}
