package offload

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// printfName stands for C's printf until Finish, since the module may declare that itself with another type.
const printfName = "mlirjit.gpu.printf"

// lowerPrintf is for the host and the CPU device.
func lowerPrintf(u *stage.Unit, op mlir.Op) {
	u.Define(printfName, op, func() string { return "llvm.func " + symbol(printfName) + "(!llvm.ptr, ...) -> i32" })
	text := "%format = " + constantText(u, op, op.Attr("format").Text()+"\x00") + "\n"
	values, types := "%format", "!llvm.ptr"
	for i, t := range mlir.TypesOf(op.Operands()) {
		value, to := fmt.Sprint("%in", i), t.String()
		convert := func(name, wanted string) {
			text += fmt.Sprintf("%[1]s.%[4]s = %[2]s %[1]s : %[3]s to %[4]s\n", value, name, to, wanted)
			value, to = value+"."+wanted, wanted
		}
		if t.IsSigned() || t.IsUnsigned() {
			convert("builtin.unrealized_conversion_cast", fmt.Sprint("i", t.Bits()))
		}
		// C's promotions.
		switch width := map[bool]string{true: "i32", false: "i64"}[t.Bits() < 32]; {
		case t.IsIndex():
			convert("arith.index_cast", "i64")
		case t.IsFloat() && t.Bits() < 64:
			convert("arith.extf", "f64")
		case t.IsFloat() && t.Bits() > 64:
			convert("arith.truncf", "f64")
		case t.Bits() == 32 || t.Bits() >= 64:
		case t.Bits() == 1 || t.IsUnsigned():
			convert("arith.extui", width)
		default:
			convert("arith.extsi", width)
		}
		values, types = values+", "+value, types+", "+to
	}
	op.Rewrite(text + fmt.Sprintf("%%count = llvm.call %s(%s) vararg(!llvm.func<i32 (ptr, ...)>) : (%s) -> i32", symbol(printfName), values, types))
}

func finishPrintf(host llvm.Module) {
	if standIn := host.Function(printfName); !standIn.IsNull() {
		standIn.ReplaceWith(host.Declare("printf", standIn.ValueType()))
		standIn.Erase()
	}
}
