// Package protocol is what the run half and mlirjit-compiler say to each other.
//
// The compiler reads requests from its standard input until that ends, which also stops a compile in progress. To each
// it answers on its standard output with any number of replies that name a Stage, and then one that is Done. Its
// standard error carries only what LLVM and MLIR print themselves.
package protocol

import (
	"time"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Version changes whenever a message does. The compiler refuses any other.
const Version = 1

// Request asks for one compile. Its payload is the source: text as it was saved, or bytecode.
type Request struct {
	Version int     `json:"version"`
	Options Options `json:"options"`
	Limits  Limits  `json:"limits,omitzero"`
}

// Options is all that decides the output, besides the source, the compiler and the host's CPU.
type Options struct {
	// Name is the source's name in messages and line tables.
	Name string `json:"name"`
	Emit Emit   `json:"emit,omitempty"`
	// OptLevel is 0 to 3. Level 0 also leaves out the tuning of kernels.
	OptLevel int `json:"optLevel"`
	// Pipeline replaces the automatic lowering.
	Pipeline string `json:"pipeline,omitempty"`
	// CPU is LLVM's name for a processor. Empty means the host's.
	CPU string `json:"cpu,omitempty"`
	// Device is "cuda" or "hip"; empty and "cpu" mean the CPU device. Chip and PTX choose within it.
	Device      string  `json:"device,omitempty"`
	Chip        string  `json:"chip,omitempty"`
	PTX         string  `json:"ptx,omitempty"`
	CheckBounds bool    `json:"checkBounds,omitempty"`
	StrictFP    bool    `json:"strictFP,omitempty"`
	Runner      *Runner `json:"runner,omitempty"`
}

// DefaultOptLevel is the level when the user names none.
const DefaultOptLevel = 2

// Emit selects the payload of the last reply.
type Emit string

// What the compiler can emit.
const (
	EmitProgram  Emit = ""
	EmitPipeline Emit = "pipeline"
	EmitMLIR     Emit = "mlir"
	EmitLLVM     Emit = "llvm"
	EmitAssembly Emit = "asm"
	// EmitObject is a relocatable object with the source's own constructor tables, for the system's linker.
	EmitObject Emit = "object"
	// EmitStandalone is EmitObject for a library that runs without the engine. The reply carries its Functions.
	EmitStandalone Emit = "standalone"
)

// Runner makes the compiler act as mlir-runner does: it knows that tool's dialects alone and lowers nothing, OptLevel
// selects only the IR pipeline, and the manifest lists every function defined in the top module.
type Runner struct {
	NoImplicitModule  bool     `json:"noImplicitModule,omitempty"`
	LinkNestedModules bool     `json:"linkNestedModules,omitempty"`
	Arch              string   `json:"arch,omitempty"`
	Features          []string `json:"features,omitempty"`
	// LLVMArgs are LLVM's own options. They last as long as the compiler's process.
	LLVMArgs []string `json:"llvmArgs,omitempty"`
}

// Limits bounds one compile. A zero field means its default.
type Limits struct {
	Time   time.Duration `json:"time,omitempty"`
	Memory int64         `json:"memory,omitempty"`
}

// The stated limits.
const (
	MaxSourceSize      = 2 << 30
	MaxNesting         = 2000
	DefaultTimeLimit   = 10 * time.Minute
	DefaultMemoryLimit = 16 << 30
)

// Reply reports progress or, when Done, the outcome. A successful last reply's payload is the output.
type Reply struct {
	// Stage names the work that has just begun.
	Stage string `json:"stage,omitempty"`
	Done  bool   `json:"done,omitempty"`
	// Last says that the compiler's process ends after this reply.
	Last bool `json:"last,omitempty"`
	// Failed is empty on success.
	Failed      Phase        `json:"failed,omitempty"`
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	// Functions is set for EmitStandalone, and on a failure after parsing. It holds no offsets.
	Functions []artifact.Function `json:"functions,omitempty"`
}

// Phase is the part of a compile that failed.
type Phase string

// The phases, in order.
const (
	PhaseOptions   Phase = "options"
	PhaseParse     Phase = "parse"
	PhaseTarget    Phase = "target"
	PhaseLower     Phase = "lower"
	PhaseTranslate Phase = "translate"
	PhaseCodegen   Phase = "codegen"
	PhaseLimit     Phase = "limit"
)
