package codegen

import (
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// dispatchParallelCalls hands each call of a parallel body to the engine's threads. It is done this late because only
// now every captured value has a type that can be stored.
func (g *generator) dispatchParallelCalls() {
	void, ptr, i64 := g.ctx.Void(), g.ctx.Ptr(), g.ctx.Int(64)
	for _, body := range g.module.Functions() {
		if !strings.HasPrefix(body.Name(), stage.ParallelPrefix) || body.IsDeclaration() {
			continue
		}
		calls := body.Users()
		// Everything after begin and end travels in the environment.
		rest := body.ValueType().Params()[2:]
		task := g.addTask(body, rest)
		parallel := g.module.Declare(artifact.Parallel, llvm.FunctionType(void, ptr, ptr, i64, i64))
		for _, call := range calls {
			if call.Callee() != body {
				continue
			}
			entry := call.Function().FirstInstruction().Before()
			env := frame{Builder: call.Before(), module: g.module, base: entry.Alloca(i64.Array(g.words(rest...)))}
			args := call.Operands()
			for _, arg := range args[2 : len(args)-1] {
				env.write(arg)
			}
			env.Call(parallel, task, env.base, args[1], args[2])
			call.Erase()
			env.Close()
			entry.Close()
		}
	}
}

// addTask adds void (env, begin, end), which calls body.
func (g *generator) addTask(body llvm.Value, rest []llvm.Type) llvm.Value {
	// Inlined into the task, which has no line table, the body would lose its own.
	body.AddAttribute("noinline", 0)
	i64 := g.ctx.Int(64)
	task := g.module.AddFunction("mlirjit.task", llvm.FunctionType(g.ctx.Void(), g.ctx.Ptr(), i64, i64))
	task.SetLinkage(llvm.Internal)
	params := task.Params()
	env := frame{Builder: task.Define(), module: g.module, base: params[0]}
	defer env.Close()
	args := params[1:]
	for _, t := range rest {
		args = append(args, env.read(t))
	}
	env.Call(body, args...)
	env.Return(llvm.Value{})
	return task
}
