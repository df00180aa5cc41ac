package codegen

import (
	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
)

// takeStructors moves a table of constructors or destructors from the module to the manifest, so that mapping and
// unmapping the image run no code.
func (g *generator) takeStructors(tableName string) []artifact.Structor {
	table := g.module.Global(tableName)
	if table.IsNull() {
		return nil
	}
	entries := table.Initializer().Operands()
	// The thunks keep pointers to the elements, so the slice must never grow.
	structors := make([]artifact.Structor, 0, len(entries))
	for _, entry := range entries {
		priority, _ := entry.Element(0).Int()
		function := entry.Element(1)
		if !function.IsFunction() {
			continue
		}
		structors = append(structors, artifact.Structor{Name: function.Name(), Priority: int(priority)})
		b := g.addThunk("structor", llvm.FunctionType(g.ctx.Void()), &structors[len(structors)-1].Code).Define()
		var args []llvm.Value
		for _, t := range function.ValueType().Params() {
			args = append(args, t.Zero())
		}
		b.Call(function, args...)
		b.Return(llvm.Value{})
		b.Close()
	}
	table.Erase()
	return structors
}
