package driver

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// jobsPerProcess bounds whatever LLVM accumulates from one compile to the next.
const jobsPerProcess = 500

// ErrPoolClosed is the error of a Job that a Pool's Close ended or came before.
var ErrPoolClosed = errors.New("the compiler is closed")

// Pool keeps compiler processes warm between jobs. It is safe for concurrent use.
type Pool struct {
	// slots holds a token for each job that has a process.
	slots chan struct{}
	mu    sync.Mutex
	idle  []*process

	closed    context.Context
	cancel    context.CancelFunc
	closeOnce sync.Once
}

// NewPool starts one compiler, and runs up to size of them as jobs overlap; 0 means one for each CPU.
func NewPool(size int) (*Pool, error) {
	if size <= 0 {
		size = runtime.GOMAXPROCS(0)
	}
	compiler, err := findCompiler()
	if err != nil {
		return nil, err
	}
	first, err := compiler.start()
	if err != nil {
		return nil, err
	}
	pool := &Pool{slots: make(chan struct{}, size), idle: []*process{first}}
	pool.closed, pool.cancel = context.WithCancel(context.Background())
	return pool, nil
}

// Run is the package's Run on a warm process.
func (p *Pool) Run(ctx context.Context, job Job) (*Result, error) {
	if p.closed.Err() != nil {
		return nil, ErrPoolClosed
	}
	jobCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.closed, cancel)()
	result, err := run(jobCtx, job, p.compile)
	switch {
	case !errors.Is(err, context.Canceled):
		return result, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		return nil, ErrPoolClosed
	}
}

func (p *Pool) compile(ctx context.Context, compiler compiler, job Job) (*Result, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for !job.hasLLVMArgs() {
		warm := p.take()
		if warm == nil {
			break
		}
		if warm.compiler != compiler {
			warm.close()
			continue
		}
		result, err := warm.compile(ctx, job)
		diedIdle := err != nil && !warm.replied && ctx.Err() == nil
		p.release(warm)
		if !diedIdle {
			return result, err
		}
	}
	fresh, err := compiler.start()
	if err != nil {
		return nil, err
	}
	defer p.release(fresh)
	return fresh.compile(ctx, job)
}

// take returns the idle process that worked last, or nil.
func (p *Pool) take() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

func (p *Pool) release(process *process) {
	if !process.reusable || process.jobs >= jobsPerProcess {
		process.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, process)
}

// Close ends the jobs in progress and returns when every process has ended. It may be called again.
func (p *Pool) Close() {
	p.closeOnce.Do(func() {
		p.cancel()
		for range cap(p.slots) {
			p.slots <- struct{}{}
		}
		for process := p.take(); process != nil; process = p.take() {
			process.close()
		}
	})
}
