// Package driver is the client of mlirjit-compiler: it finds the compiler, runs it, and keeps its Programs in the cache.
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/cache"
	"github.com/mlirjit/mlirjit/internal/cpu"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// Job is one compile.
type Job struct {
	Source  []byte
	Options protocol.Options
	// A zero field of Limits takes its value from the environment, or else the compiler's default.
	Limits protocol.Limits
	// NoCache neither reads nor writes the cache, which in any case holds only Programs.
	NoCache bool
	// Stage, if set, is told of each stage as it begins, on the caller's goroutine. A cache hit has no stages.
	Stage func(name string)
	// Stderr, if set, gets what LLVM and MLIR printed themselves, once the compiler has answered.
	Stderr io.Writer
}

// Result is the outcome of a Job that succeeded.
type Result struct {
	// Payload is what Options.Emit asked for. If that is a Program, Program is its decoded form.
	Payload []byte
	Program *artifact.Program
	// Functions is set for protocol.EmitStandalone.
	Functions []artifact.Function
	// Warnings are the same whether or not the cache was hit.
	Warnings []protocol.Diagnostic
	Cached   bool
	// CacheError says why a new Program could not be kept, which costs only time.
	CacheError error

	printed bool
}

// CompileError is the compiler's refusal of a Job.
type CompileError struct {
	Phase       protocol.Phase
	Diagnostics []protocol.Diagnostic
	// Functions is set if the source was parsed. It holds no offsets.
	Functions []artifact.Function
}

// Error is every diagnostic, each with its source line.
func (e *CompileError) Error() string {
	if len(e.Diagnostics) == 0 {
		return fmt.Sprintf("error: the compiler failed in its %s phase, and gave no reason", e.Phase)
	}
	texts := make([]string, len(e.Diagnostics))
	for i, diagnostic := range e.Diagnostics {
		texts[i] = diagnostic.String()
	}
	return strings.Join(texts, "\n")
}

// Compile returns the Program for source, from the cache if it is there.
func Compile(ctx context.Context, source []byte, options protocol.Options) (*artifact.Program, error) {
	result, err := Run(ctx, Job{Source: source, Options: options})
	if err != nil {
		return nil, err
	}
	return result.Program, nil
}

// Run does job, on a compiler process of its own unless the cache has the answer. When ctx ends the compile, the error
// is the context's.
func Run(ctx context.Context, job Job) (*Result, error) { return run(ctx, job, compileOnce) }

// compileFunc has a process of that compiler do a job.
type compileFunc func(context.Context, compiler, Job) (*Result, error)

func run(ctx context.Context, job Job, compile compileFunc) (*Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(job.Source) > protocol.MaxSourceSize {
		return nil, tooLarge(job.Options.Name)
	}
	var err error
	if job.Limits, err = limitsFromEnv(job.Limits); err != nil {
		return nil, err
	}
	compiler, err := findCompiler()
	if err != nil {
		return nil, err
	}
	if job.NoCache || job.Options.Emit != protocol.EmitProgram || job.hasLLVMArgs() {
		return compile(ctx, compiler, job)
	}

	store, err := cache.FromEnv()
	if err != nil {
		return nil, err
	}
	options, err := json.Marshal(job.Options)
	if err != nil {
		return nil, err
	}
	key := cache.NewKey(compiler.identity(), cpu.Identity(), options, job.Source)
	if result := recall(store, key); result != nil {
		return result, nil
	}
	result, err := compile(ctx, compiler, job)
	if err == nil {
		result.CacheError = keep(store, key, result)
	}
	return result, err
}

// hasLLVMArgs reports whether the job changes the state of its process, and may be run for what it prints.
func (j Job) hasLLVMArgs() bool { return j.Options.Runner != nil && len(j.Options.Runner.LLVMArgs) > 0 }

func compileOnce(ctx context.Context, compiler compiler, job Job) (*Result, error) {
	process, err := compiler.start()
	if err != nil {
		return nil, err
	}
	result, err := process.compile(ctx, job)
	// The compiler takes milliseconds to exit, which the caller can spend running the Program.
	go process.close()
	return result, err
}

// recall returns what keep stored, or nil if it is missing or damaged.
func recall(store cache.Cache, key cache.Key) *Result {
	data, path := store.Get(key)
	program, err := artifact.Decode(data)
	if err != nil {
		return nil
	}
	program.Path = path
	result := &Result{Payload: data, Program: program, Cached: true}
	if text, _ := store.Get(warningsKey(key)); text != nil && json.Unmarshal(text, &result.Warnings) != nil {
		return nil
	}
	return result
}

func keep(store cache.Cache, key cache.Key, result *Result) (err error) {
	if result.printed {
		return errors.New("LLVM or MLIR printed something, which a cache hit would not")
	}
	if len(result.Warnings) > 0 {
		text, err := json.Marshal(result.Warnings)
		if err != nil {
			return err
		}
		if _, err := store.Put(warningsKey(key), text); err != nil {
			return err
		}
	}
	result.Program.Path, err = store.Put(key, result.Payload)
	return err
}

func warningsKey(key cache.Key) cache.Key { return cache.NewKey(key[:], []byte("warnings")) }
