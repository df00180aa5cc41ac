package codegen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
)

// settleSymbols decides who sees each function and global, and what the optimiser may assume of it.
func (g *generator) settleSymbols() error {
	for _, v := range slices.Concat(g.module.Functions(), g.module.Globals()) {
		name := v.Name()
		if g.surface.named[name] {
			v.AddAttribute("nobuiltin", 0)
		}
		switch {
		case strings.HasPrefix(name, "llvm."):
		case name == "__dso_handle" && v.IsDeclaration() && !v.IsFunction():
			if g.forEngine() {
				v.SetInitializer(v.ValueType().Zero())
				v.Hide()
			}
		case v.IsDeclaration():
			if g.forEngine() && !v.IsFunction() && v.IsThreadLocal() && len(v.Users()) > 0 {
				return fmt.Errorf("the thread-local variable %q is not defined in the module, and such a variable cannot be imported", name)
			}
			v.MakeImport()
		case v.Linkage() != llvm.External:
		case !g.surface.exported[name] && g.unit.Options.Runner == nil:
			v.SetLinkage(llvm.Internal)
		case g.forEngine():
			v.Protect()
		}
	}
	return nil
}

// sharesCode reports whether the address of a function may reach a library.
func (g *generator) sharesCode() bool {
	for _, f := range g.module.Functions() {
		for _, user := range f.Users() {
			callee := user.Callee()
			switch {
			case callee.IsNull():
				// What is left of an erased table is a constant that nothing uses.
				if isUsed(user) {
					return true
				}
			case slices.Contains(arguments(user), f) && !forgetsCode(callee.Name()):
				return true
			}
		}
	}
	return false
}

func isUsed(v llvm.Value) bool {
	return v.IsInstruction() || v.IsGlobal() || slices.ContainsFunc(v.Users(), isUsed)
}

func arguments(call llvm.Value) []llvm.Value {
	operands := call.Operands()
	return operands[:len(operands)-1]
}

// forgetsCode reports whether an import that is handed a function is done with it by the end of the module's teardown.
func forgetsCode(name string) bool {
	return slices.ContainsFunc([]string{artifact.EnginePrefix, "atexit", "__cxa_atexit", "mlirAsyncRuntime", "__kmpc_"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
