package lower

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// trapUnless inserts, in front of op, a trap for when ok is false. The values are two indices that the message shows.
func trapUnless(u *stage.Unit, op mlir.Op, ok mlir.Value, message string, values ...mlir.Value) {
	const signature = "(!llvm.ptr, !llvm.ptr, i64, i64)"
	function, operands := artifact.Trap, "%a = arith.constant 0 : i64\n%b = arith.constant 0 : i64"
	if values != nil {
		function, operands = artifact.TrapValues, "%a = arith.index_cast %in1 : index to i64\n%b = arith.index_cast %in2 : index to i64"
	}
	u.Define(function, op, func() string {
		return "llvm.func @" + function + signature + ` attributes {passthrough = ["cold", "noreturn"]}`
	})
	op.Splice(fmt.Sprintf(`scf.if %%in0 {} else {
		%s
		%%message = llvm.mlir.addressof @%s : !llvm.ptr
		%%place = llvm.mlir.addressof @%s : !llvm.ptr
		llvm.call @%s(%%message, %%place, %%a, %%b) : %s -> ()
	}`, operands, cString(u, op, message), cString(u, op, op.Location().Place().String()), function, signature),
		append([]mlir.Value{ok}, values...)...)
}

// cString adds a constant that holds text, and returns its name.
func cString(u *stage.Unit, user mlir.Op, text string) string {
	name := u.FreshName("mlirjit.text")
	u.Define(name, user, func() string {
		return fmt.Sprintf("llvm.mlir.global private unnamed_addr constant @%s(%s)", name, mlir.Quote(text+"\x00"))
	})
	return name
}

// lowerAsserts stands in for MLIR's own lowering, which prints to standard output through a `puts` that clashes with
// the module's.
func lowerAsserts(u *stage.Unit) error {
	for _, op := range onHost(u.Module.Named("cf.assert")) {
		trapUnless(u, op, op.Operand(0), op.Attr("msg").Text())
		op.Erase()
	}
	return nil
}
