package offload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
)

// cpuEntries makes the functions through which the engine runs kernels on the CPU. A kernel whose threads never meet is
// inlined into loops over a block, which LLVM can vectorise. Any other is inlined into a coroutine, so a thread needs no
// stack of its own, and waiting costs about as much as a call. A nil *cpuEntries stands for another device.
type cpuEntries struct {
	host llvm.Module
	// waiting holds the functions that may wait, for themselves or in a callee.
	waiting map[llvm.Value]bool
	// scopes holds, for each entry, its kernel's place in the line tables.
	scopes     map[string]llvm.Scope
	coroutines map[string]*kernel
}

// yieldName marks where a coroutine is to return, in code that has not been inlined into one yet.
const yieldName = "mlirjit.gpu.yield"

const positionType = "{[12 x i64], ptr, ptr, i64, ptr}"

func prepareCPU(host llvm.Module) *cpuEntries {
	e := &cpuEntries{host: host, waiting: map[llvm.Value]bool{}, scopes: map[string]llvm.Scope{}, coroutines: map[string]*kernel{}}
	for _, function := range host.Functions() {
		if strings.HasPrefix(function.Name(), KernelPrefix) && !function.IsDeclaration() {
			function.SetLinkage(llvm.Internal)
		}
	}
	// A trap in a kernel ends the launch, which then traps on the thread that made it.
	for _, name := range []string{artifact.Trap, artifact.TrapValues} {
		trap := host.Function(name)
		for _, call := range callsOf(trap) {
			if strings.HasPrefix(call.Function().Name(), KernelPrefix) {
				own := host.Declare(enginePrefix+strings.TrimPrefix(name, artifact.EnginePrefix), trap.ValueType())
				own.AddAttribute("noreturn", 0)
				own.AddAttribute("cold", 0)
				call.SetOperand(len(call.Operands())-1, own)
			}
		}
	}
	e.markCallers(host.Function(suspendName))
	return e
}

func callsOf(function llvm.Value) []llvm.Value {
	if function.IsNull() {
		return nil
	}
	var calls []llvm.Value
	for _, user := range function.Users() {
		if user.Callee() == function {
			calls = append(calls, user)
		}
	}
	return calls
}

func (e *cpuEntries) markCallers(function llvm.Value) {
	for _, call := range callsOf(function) {
		if caller := call.Function(); !e.waiting[caller] && !caller.HasAttribute("noinline") {
			e.waiting[caller] = true
			caller.AddAttribute("alwaysinline", 0)
			e.markCallers(caller)
		}
	}
}

// add defines a kernel's entries, and returns the run, start and resume of its gpu_kernel.
func (e *cpuEntries) add(ir *addition, k *kernel) [3]string {
	if e == nil || e.host.Function(k.Function).IsNull() {
		return [3]string{"null", "null", "null"}
	}
	function := e.host.Function(k.Function)
	function.AddAttribute("alwaysinline", 0)
	ir.joined = append(ir.joined, k.Function)
	entry := k.Function + ".entry"
	e.scopes[entry] = function.Scope()

	types := function.ValueType().Params()
	prologue, declared, args := "", "", ""
	for i, t := range types[:len(types)-1] {
		prologue += fmt.Sprintf(`%%slot%[1]d = getelementptr ptr, ptr %%params, i64 %[1]d
			%%address%[1]d = load ptr, ptr %%slot%[1]d
			%%arg%[1]d = load %[2]s, ptr %%address%[1]d
			`, i, t)
		declared, args = declared+t.String()+", ", args+fmt.Sprintf("%s %%arg%d, ", t, i)
	}
	// The kernel sees a private copy of the position, which therefore ends up in registers.
	prologue += fmt.Sprintf("%%copy = load %[1]s, ptr %%given\nstore %[1]s %%copy, ptr %%position\n", positionType)
	for word := range gridSizeWord {
		prologue += fmt.Sprintf("%%word%[1]d = getelementptr i64, ptr %%position, i64 %[1]d\n", word)
	}
	for axis, size := range k.Block {
		prologue += fmt.Sprintf("store i64 %d, ptr %%word%d\n", size, blockSizeWord+axis)
	}
	call := fmt.Sprintf("call void %s(%sptr %%position)", symbol(k.Function), args)
	fmt.Fprintf(ir, "declare void %s(%sptr)\n", symbol(k.Function), declared)

	if !e.waiting[function] {
		fmt.Fprintf(ir, loopsText, symbol(entry), positionType, prologue, call)
		return [3]string{symbol(entry), "null", "null"}
	}
	if len(e.coroutines) == 0 {
		fmt.Fprintf(ir, suspendText, symbol(suspendName), symbol(yieldName))
		ir.joined = append(ir.joined, suspendName)
	}
	e.coroutines[entry] = k
	fmt.Fprintf(ir, coroutineText, symbol(entry), positionType, prologue, call)
	return [3]string{"null", symbol(entry), "@mlirjit.gpu.resume"}
}

// The words are those of a gpu_position: the thread's ids, the block's, and the block's sizes, none of which is 0.
const loopsText = `
define internal void %s(ptr %%params, ptr %%given, i64 %%count) {
entry:
  %%position = alloca %s
  %s
  %%first = load i64, ptr %%word3
  %%end = add nuw nsw i64 %%first, %%count
  %%nx = load i64, ptr %%word6
  %%ny = load i64, ptr %%word7
  %%nz = load i64, ptr %%word8
  br label %%blocks
blocks:
  %%b = phi i64 [%%first, %%entry], [%%b.next, %%blocks.end]
  store i64 %%b, ptr %%word3
  br label %%planes
planes:
  %%z = phi i64 [0, %%blocks], [%%z.next, %%planes.end]
  store i64 %%z, ptr %%word2
  br label %%rows
rows:
  %%y = phi i64 [0, %%planes], [%%y.next, %%rows.end]
  store i64 %%y, ptr %%word1
  br label %%threads
threads:
  %%x = phi i64 [0, %%rows], [%%x.next, %%threads]
  store i64 %%x, ptr %%word0
  %s
  %%x.next = add nuw nsw i64 %%x, 1
  %%x.done = icmp eq i64 %%x.next, %%nx
  br i1 %%x.done, label %%rows.end, label %%threads
rows.end:
  %%y.next = add nuw nsw i64 %%y, 1
  %%y.done = icmp eq i64 %%y.next, %%ny
  br i1 %%y.done, label %%planes.end, label %%rows
planes.end:
  %%z.next = add nuw nsw i64 %%z, 1
  %%z.done = icmp eq i64 %%z.next, %%nz
  br i1 %%z.done, label %%blocks.end, label %%planes
blocks.end:
  %%b.next = add nuw nsw i64 %%b, 1
  %%b.done = icmp eq i64 %%b.next, %%end
  br i1 %%b.done, label %%exit, label %%blocks
exit:
  ret void
}
`

// LLVM takes the handle for fresh memory, and would drop every store to the frame if it were not returned.
const coroutineText = `
define internal i64 %s(ptr %%params, ptr %%given, ptr %%frame) presplitcoroutine {
entry:
  %%position = alloca %s
  %%id = call token @llvm.coro.id(i32 64, ptr null, ptr null, ptr null)
  %%asking = icmp eq ptr %%frame, null
  br i1 %%asking, label %%measure, label %%begin
measure:
  %%size = call i64 @llvm.coro.size.i64()
  ret i64 %%size
begin:
  %%handle = call ptr @llvm.coro.begin(token %%id, ptr %%frame)
  %s
  %s
  br label %%exit
exit:
  call void @llvm.coro.end(ptr %%handle, i1 false, token none)
  %%address = ptrtoint ptr %%handle to i64
  ret i64 %%address
}
`

const suspendText = `
declare void %[2]s()

define void %[1]s() alwaysinline {
  %%state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %%state, label %%suspended [i8 0, label %%resumed]
resumed:
  ret void
suspended:
  call void %[2]s()
  unreachable
}

define internal void @mlirjit.gpu.resume(ptr %%frame) {
  call void @llvm.coro.resume(ptr %%frame)
  ret void
}
`

var errCannotWait = errors.New("on the CPU device, a barrier, a shuffle or a reduction cannot stand in a function " +
	"that is recursive or is called through a pointer")

// Most kernels start with "if (i < n)". This ends the loop over threads there, so that its vectors need no masks, which
// many processors store slowly.
const splitAtBounds = "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm,indvars),irce"

// finish inlines the kernels into their entries, once those have been linked in.
func (e *cpuEntries) finish(optimise bool) error {
	if e == nil {
		return nil
	}
	if err := (llvm.Machine{}).RunPasses(e.host, "always-inline"); err != nil {
		return err
	}
	for entry, scope := range e.scopes {
		if function := e.host.Function(entry); !function.IsNull() {
			function.SetScope(scope)
			if optimise && e.coroutines[entry] == nil {
				function.RunPasses(splitAtBounds)
			}
		}
	}
	for entry, k := range e.coroutines {
		if function := e.host.Function(entry); !function.IsNull() {
			if err := completeCoroutine(function, k); err != nil {
				return err
			}
		}
	}
	if len(callsOf(e.host.Function(yieldName))) > 0 {
		return errCannotWait
	}
	return nil
}

// completeCoroutine makes each wait return, and moves what is on the stack to where the frame will take it in.
func completeCoroutine(function llvm.Value, k *kernel) error {
	var end llvm.Value
	var yields, restores []llvm.Value
	for _, instruction := range function.Instructions() {
		switch callee := instruction.Callee(); {
		case instruction.IsAlloca():
			if _, constant := instruction.Operands()[0].Int(); !constant {
				return fmt.Errorf("on the CPU device, the kernel %s cannot have both a stack buffer of dynamic size "+
					"and a barrier, a shuffle or a reduction", k.Name)
			}
			instruction.MoveToEntry()
		case callee.IsNull():
		case callee.Name() == "llvm.coro.end":
			end = instruction
		case callee.Name() == yieldName:
			yields = append(yields, instruction)
		case strings.HasPrefix(callee.Name(), "llvm.stackrestore"):
			restores = append(restores, instruction)
		}
	}
	for _, yield := range yields {
		yield.Redirect(end)
	}
	for _, call := range append(yields, restores...) {
		call.Erase()
	}
	return nil
}
