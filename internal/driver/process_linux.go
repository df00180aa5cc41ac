package driver

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// exitGrace is how long a compiler may take to end by itself once its input has, before it is killed.
const exitGrace = time.Second

// mallocTuning suits LLVM, which makes and frees small objects by the million. With glibc's defaults the heap of a large
// module scatters, and its compile time grows faster than its size. Only the environment can set these.
const mallocTuning = "glibc.malloc.tcache_count=4000:glibc.malloc.hugetlb=1"

// process is a running compiler. It ends when its input does, so it cannot outlive this process.
type process struct {
	compiler compiler
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  io.ReadCloser
	// stderr is a file in memory: unlike a pipe it never blocks the compiler, and is complete when a reply arrives.
	stderr    *os.File
	forwarded int64

	stopOnce sync.Once
	// jobs counts the requests sent, and replied says whether the last had any reply.
	jobs    int
	replied bool
	// reusable says that the last job left the process ready for another.
	reusable bool
}

func (c compiler) start() (*process, error) {
	p := &process{compiler: c, cmd: exec.Command(c.path)}
	if err := p.start(); err != nil {
		return nil, fmt.Errorf("cannot start the compiler %s: %w", c.path, cause(err))
	}
	return p, nil
}

func (p *process) start() error {
	fd, err := unix.MemfdCreate("mlirjit-compiler-stderr", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	p.stderr = os.NewFile(uintptr(fd), "the compiler's standard error")
	p.cmd.Stderr = p.stderr
	p.cmd.Env = append(os.Environ(), "GLIBC_TUNABLES="+mallocTuning+":"+os.Getenv("GLIBC_TUNABLES"))
	// In a group of its own it is spared the terminal's Ctrl-C, which the host may mean to survive.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.requests, err = p.cmd.StdinPipe(); err == nil {
		if p.replies, err = p.cmd.StdoutPipe(); err == nil {
			err = p.cmd.Start()
		}
	}
	if err != nil {
		p.stderr.Close()
	}
	return err
}

// stop ends the process and waits for it, which also ends any read or write in progress.
func (p *process) stop() {
	p.stopOnce.Do(func() {
		p.requests.Close()
		kill := time.AfterFunc(exitGrace, func() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }) // its children too
		defer kill.Stop()
		_ = p.cmd.Wait() // ProcessState says how it ended
	})
}

func (p *process) close() {
	p.stop()
	p.stderr.Close()
}

func (p *process) compile(ctx context.Context, job Job) (*Result, error) {
	p.jobs++
	p.replied, p.reusable = false, false
	// The compiler keeps the time limit itself. This is for one that is stuck, or is not the compiler at all.
	limit := cmp.Or(job.Limits.Time, protocol.DefaultTimeLimit)
	limited, cancel := context.WithTimeout(ctx, max(limit, limit+exitGrace))
	defer cancel()
	unwatch := context.AfterFunc(limited, p.stop)
	reply, payload, err := p.exchange(job)
	if !unwatch() {
		p.stop()
		return nil, cmp.Or(ctx.Err(), pastLimit("", "the compile passed its time limit of "+limit.String()))
	}
	if err != nil {
		p.stop()
		return nil, p.failure(err)
	}
	p.reusable = !reply.Last && !job.hasLLVMArgs()
	if job.hasLLVMArgs() {
		p.stop() // some of LLVM's reports are printed at exit
	}
	if job.Stderr == nil {
		job.Stderr = io.Discard
	}
	n, _ := io.Copy(job.Stderr, p.unreadStderr())
	p.forwarded += n

	if reply.Failed != "" {
		return nil, &CompileError{Phase: reply.Failed, Diagnostics: reply.Diagnostics, Functions: reply.Functions}
	}
	result := &Result{Payload: payload, Functions: reply.Functions, Warnings: reply.Diagnostics, printed: n > 0}
	if job.Options.Emit == protocol.EmitProgram {
		if result.Program, err = artifact.Decode(payload); err != nil {
			return nil, fmt.Errorf("the answer of the compiler %s: %w", p.compiler.path, err)
		}
	}
	return result, nil
}

func (p *process) exchange(job Job) (protocol.Reply, []byte, error) {
	request := protocol.Request{Version: protocol.Version, Options: job.Options, Limits: job.Limits}
	// A compiler that stops reading may have said why, so its replies are read even then.
	if err := protocol.Write(p.requests, request, job.Source); err != nil && !errors.Is(err, syscall.EPIPE) {
		return protocol.Reply{}, nil, err
	}
	replies := bufio.NewReader(p.replies)
	for {
		reply, payload, err := protocol.Read[protocol.Reply](replies)
		p.replied = p.replied || err == nil
		if err != nil || reply.Done {
			return reply, payload, err
		}
		if job.Stage != nil {
			job.Stage(reply.Stage)
		}
	}
}

func (p *process) unreadStderr() io.Reader {
	return io.NewSectionReader(p.stderr, p.forwarded, math.MaxInt64)
}
