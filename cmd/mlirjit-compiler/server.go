package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/mlirjit/mlirjit/internal/compile"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// Compiles run on the first thread, whose stack is the largest and whose heap the static initialisers have warmed.
func init() { runtime.LockOSThread() }

type server struct {
	sending sync.Mutex
	replies io.Writer
}

type request struct {
	protocol.Request
	source []byte
}

// serve answers requests until the input ends. That ends the process at once, so that no compile outlives its client.
func (s *server) serve(input io.Reader) error {
	llvm.HandleFatalErrors(func(reason string) {
		// What follows the first line is a dump of LLVM's own data.
		reason, _, _ = strings.Cut(reason, "\n")
		s.die(protocol.PhaseCodegen, "LLVM gave up: "+reason)
	})
	header, source, err := protocol.Read[protocol.Request](input)
	if err != nil {
		return err
	}
	requests := make(chan request)
	go func() {
		for {
			header, source, err := protocol.Read[protocol.Request](input)
			if err != nil {
				os.Exit(0)
			}
			requests <- request{header, source}
		}
	}()
	for next := (request{header, source}); ; next = <-requests {
		s.answer(next)
	}
}

func (s *server) answer(r request) {
	if r.Version != protocol.Version {
		s.die(protocol.PhaseOptions, fmt.Sprintf("this mlirjit-compiler speaks protocol %d and was asked in %d; install both from one release",
			protocol.Version, r.Version))
	}
	defer func() {
		if bug := recover(); bug != nil {
			s.die(protocol.PhaseCodegen, fmt.Sprint("internal error in the compiler: ", bug))
		}
	}()
	stop := enforce(r.Limits, func(reason string) { s.die(protocol.PhaseLimit, reason) })
	job := compile.NewJob(r.Options, func(stage string) { s.send(protocol.Reply{Stage: stage}, nil) })
	reply, output := job.Run(r.source)
	stop()
	if reply.Last {
		job.Close()
		llvm.Shutdown()
		s.send(reply, output)
		os.Exit(0)
	}
	s.send(reply, output)
	job.Close()
}

func (s *server) send(reply protocol.Reply, payload []byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if protocol.Write(s.replies, reply, payload) != nil {
		os.Exit(1)
	}
}

// die fails the current compile and ends the process, which is the only way to stop LLVM.
func (s *server) die(phase protocol.Phase, message string) {
	s.send(protocol.Reply{Done: true, Failed: phase, Last: true, Diagnostics: []protocol.Diagnostic{{Severity: protocol.Error, Message: message}}}, nil)
	os.Exit(1)
}
