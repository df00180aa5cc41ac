package compile

import (
	"runtime"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// rehearsal has a little of what most programs have: a call, a loop, memory, scalars and vectors.
const rehearsal = `
declare void @use(ptr, float)
define void @rehearsal(ptr %p, i64 %n, float %x) uwtable {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr <8 x float>, ptr %p, i64 %i
  %v = load <8 x float>, ptr %at
  %w = fmul <8 x float> %v, splat (float 3.0)
  store <8 x float> %w, ptr %at
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  call void @use(ptr %p, float %x)
  ret void
}`

// WarmUp has another core compile a trifle while a new process parses and lowers its first source. A third of a small
// compile goes to what happens only once: faulting LLVM's code in, and building its tables.
func WarmUp(first protocol.Options) {
	// LLVM's own options would race with the rehearsal, and report on it.
	if runtime.NumCPU() < 2 || first.Runner != nil && len(first.Runner.LLVMArgs) > 0 {
		return
	}
	go func() {
		cpu, features := llvm.HostCPU()
		machine, err := llvm.NewMachine(llvm.HostTriple(), cpu, features, protocol.DefaultOptLevel)
		if err != nil {
			return
		}
		defer machine.Close()
		if first.Runner == nil {
			mlir.RegisterPasses()
		}
		ctx := llvm.NewContext()
		defer ctx.Close()
		if module, err := ctx.Parse(rehearsal); err == nil {
			machine.Adopt(module)
			_ = machine.RunPasses(module, "default<O2>")
			_, _ = machine.Object(module)
		}
	}()
}
