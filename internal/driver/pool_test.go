package driver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

func newPool(t *testing.T, size int) *Pool {
	pool, err := NewPool(size)
	check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func compileOn(t *testing.T, pool *Pool, function string) {
	if result, err := pool.Run(t.Context(), jobFor(function)); err != nil || result.Program.Function(function) == nil {
		t.Errorf("compiling %s: %v", function, err)
	}
}

func waitForEnd(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); running(pid); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("process %s still runs", pid)
		}
	}
}

func TestPoolSharesItsProcessesAndEndsThem(t *testing.T) {
	started := recordStarts(t)
	pool := newPool(t, 2)
	var jobs sync.WaitGroup
	for i := range 12 {
		jobs.Go(func() { compileOn(t, pool, fmt.Sprint("f", i)) })
	}
	jobs.Wait()
	if _, err := pool.Run(t.Context(), Job{Source: []byte("nonsense")}); err == nil {
		t.Error("nonsense was compiled")
	}
	compileOn(t, pool, "after_an_error")
	pool.Close()
	if pids := started(); len(pids) > 2 || slices.ContainsFunc(pids, running) {
		t.Errorf("started %v, or one still runs", pids)
	}
	if _, err := pool.Run(t.Context(), jobFor("f0")); !errors.Is(err, ErrPoolClosed) {
		t.Errorf("got %v after Close", err)
	}
}

func TestPoolReplacesAProcessThatDied(t *testing.T) {
	started := recordStarts(t)
	pool := newPool(t, 1)
	compileOn(t, pool, "before")
	pid, err := strconv.Atoi(started()[0])
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	compileOn(t, pool, "after")
}

// slowJob lasts long enough to be interrupted, which its first stage does.
func slowJob(interrupt func()) Job {
	job := jobFor("f")
	for i := range 20_000 {
		job.Source = fmt.Appendf(job.Source, "\nfunc.func @f%d() { return }", i)
	}
	job.Stage = func(string) { interrupt() }
	return job
}

func TestPoolOutlivesACancelledJob(t *testing.T) {
	started := recordStarts(t)
	pool := newPool(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := pool.Run(ctx, slowJob(cancel)); !errors.Is(err, context.Canceled) || running(started()[0]) {
		t.Errorf("got %v, or the compiler still runs", err)
	}
	compileOn(t, pool, "after")
}

func TestCloseEndsAJob(t *testing.T) {
	recordStarts(t)
	pool := newPool(t, 1)
	if _, err := pool.Run(t.Context(), slowJob(func() { go pool.Close() })); !errors.Is(err, ErrPoolClosed) {
		t.Errorf("got %v", err)
	}
}

// hostAPool is a process that says when its compiler is at work, and waits to be killed.
func hostAPool() {
	pool, err := NewPool(1)
	if err == nil {
		_, err = pool.Run(context.Background(), slowJob(func() {
			fmt.Println("compiling")
			time.Sleep(time.Minute)
		}))
	}
	panic(err)
}

func TestNoCompilerOutlivesItsHost(t *testing.T) {
	started := recordStarts(t)
	host := exec.Command(os.Args[0])
	host.Env = append(os.Environ(), "DRIVER_TEST_HOST=1")
	output, err := host.StdoutPipe()
	check(t, errors.Join(err, host.Start()))
	_, err = bufio.NewReader(output).ReadString('\n')
	check(t, errors.Join(err, host.Process.Kill()))
	_ = host.Wait()
	waitForEnd(t, started()[0])
}
