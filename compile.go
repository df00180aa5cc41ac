package mlirjit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// OptLevel is how hard the compiler optimises. The zero value means the default, O2.
type OptLevel int

// The levels. O0 also leaves kernels untuned.
const (
	O0 OptLevel = -1
	O1 OptLevel = 1
	O2 OptLevel = 2
	O3 OptLevel = 3
)

// CompileOptions says how to compile. Nil and the zero value mean the defaults.
type CompileOptions struct {
	// Name is the source's file name in diagnostics, traps and line tables. The default is "<source>".
	Name     string
	OptLevel OptLevel
	// Pipeline replaces the automatic lowering with a pass pipeline, as mlir-opt's --pass-pipeline spells it.
	Pipeline string
	// CPU is LLVM's name for the processor to compile for, such as "x86-64-v3". The default is this machine's.
	CPU string
	// Device is where GPU kernels run: "cpu", which is the default, "cuda" or "hip".
	Device string
	// Chip is the device's architecture, such as "sm_90" or "gfx942".
	Chip string
	// CheckBounds turns an access out of range into a *TrapError.
	CheckBounds bool
	// StrictFP keeps floating-point operations in the order, and with the rounding, that the source gives.
	StrictFP bool
	// NoCache neither reads nor writes the cache on disk.
	NoCache bool
}

// Compile compiles MLIR text or bytecode. Unless the cache has the Program, it starts mlirjit-compiler: the one that
// MLIRJIT_COMPILER names, or else the one beside this executable or on PATH.
//
// An error in the source is a [*CompileError]. If ctx ends first, the compiler is stopped and the error is the context's.
func Compile(ctx context.Context, source []byte, options *CompileOptions) (*Program, error) {
	return compile(ctx, source, options, driver.Run)
}

// Compiler keeps compiler processes warm, for a host that compiles often. A process that crashes is replaced, and none
// outlives the host.
type Compiler struct{ pool *driver.Pool }

// NewCompiler starts one compiler process, and more as compiles overlap, up to the given number. With 0, that is the
// number of CPUs. The caller must Close the Compiler.
func NewCompiler(processes int) (*Compiler, error) {
	if processes < 0 {
		return nil, fmt.Errorf("a Compiler cannot have %d processes", processes)
	}
	pool, err := driver.NewPool(processes)
	if err != nil {
		return nil, err
	}
	return &Compiler{pool}, nil
}

// Compile is the package's [Compile] on a warm process. After Close its error is [ErrClosed].
func (c *Compiler) Compile(ctx context.Context, source []byte, options *CompileOptions) (*Program, error) {
	if c == nil || c.pool == nil {
		return nil, errNotMade("Compiler", "NewCompiler")
	}
	return compile(ctx, source, options, c.pool.Run)
}

// Close stops the compiles in progress and waits for the processes to end. It may be called again, and on nil.
func (c *Compiler) Close() error {
	if c != nil && c.pool != nil {
		c.pool.Close()
	}
	return nil
}

func compile(ctx context.Context, source []byte, options *CompileOptions,
	run func(context.Context, driver.Job) (*driver.Result, error),
) (*Program, error) {
	if ctx == nil {
		return nil, errNil("context")
	}
	o := cmp.Or(options, &CompileOptions{})
	if o.OptLevel < O0 || o.OptLevel > O3 {
		return nil, fmt.Errorf("OptLevel is %d, which is none of O0, O1, O2 and O3", o.OptLevel)
	}
	result, err := run(ctx, driver.Job{Source: source, NoCache: o.NoCache, Options: protocol.Options{
		Name:        cmp.Or(o.Name, "<source>"),
		OptLevel:    max(0, cmp.Or(int(o.OptLevel), protocol.DefaultOptLevel)),
		Pipeline:    o.Pipeline,
		CPU:         o.CPU,
		Device:      o.Device,
		Chip:        o.Chip,
		CheckBounds: o.CheckBounds,
		StrictFP:    o.StrictFP,
	}})
	if err != nil {
		return nil, publicCompileError(err)
	}
	return newProgram(result.Program), nil
}
