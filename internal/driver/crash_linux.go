package driver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/bytesize"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// failure explains in one line why a process that has now ended gave no answer.
func (p *process) failure(err error) error {
	if errors.Is(err, protocol.ErrGarbled) {
		return fmt.Errorf("%s is not the compiler of this mlirjit: its answer is %w", p.compiler.path, protocol.ErrGarbled)
	}
	message := fmt.Sprintf("the compiler %s crashed (%s)", p.compiler.path, p.cmd.ProcessState)
	if p.cmd.ProcessState.Success() {
		message = fmt.Sprintf("the compiler %s ended without an answer", p.compiler.path)
	}
	if words := lastWords(p.unreadStderr()); words != "" {
		message += ": " + words
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		message += "; it may need more memory than the limit of " + bytesize.Format(int64(limit.Cur)) + " set by ulimit -v"
	} else if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		message += "; the machine may have run out of memory"
	}
	return errors.New(message)
}

// lastWords picks the line that names the cause of a crash: the last one before any dump of stacks or registers.
func lastWords(stderr io.Reader) string {
	const longest = 300
	words := ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if hasAnyPrefix(line, "goroutine ", "runtime stack:", "PC=", "[signal ", "PLEASE submit", "Stack dump") {
			break
		}
		// A signal's name says less than the message that came before it.
		if line != "" && (words == "" || !strings.HasPrefix(line, "SIG")) {
			words = line
		}
	}
	for _, prefix := range []string{"fatal error: ", "panic: ", "runtime: ", "runtime/cgo: "} {
		words = strings.TrimPrefix(words, prefix)
	}
	return strings.ToValidUTF8(words[:min(len(words), longest)], "")
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(line, prefix) {
			return true
		}
	}
	return false
}
