package offload

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// fitPrintfs gives each argument of a gpu.printf the type that its conversion reads. CUDA packs the arguments, so an
// index under %d would spoil all those after it.
func fitPrintfs(module mlir.Op) error {
	conversions := regexp.MustCompile(`(?s)%[-+ #0-9.*']*([hljztL]*)(.?)`)
	for _, op := range module.Named("gpu.printf") {
		var fitted []mlir.Value
		for _, match := range conversions.FindAllStringSubmatch(op.Attr("format").Text(), -1) {
			whole, long, letter := match[0], strings.ContainsAny(match[1], "ljzt"), match[2]
			if whole == "%%" {
				continue
			}
			if letter == "" || !strings.Contains("diouxXcspaAeEfFgG", letter) || match[1] == "L" {
				return op.Errorf("'gpu.printf' has no conversion %q", whole)
			}
			// A star takes an int before the value.
			letters := strings.Repeat("d", strings.Count(whole, "*")) + letter
			for i := range letters {
				if len(fitted) == len(op.Operands()) {
					return op.Errorf("'gpu.printf' has no argument for %q", whole)
				}
				argument := op.Operand(len(fitted))
				value := fit(op, argument, letters[i:i+1], long && i == len(letters)-1)
				if value.IsNull() {
					return op.Errorf("'gpu.printf' cannot print %s with %q", argument.Type(), whole)
				}
				fitted = append(fitted, value)
			}
		}
		op.SetOperands(fitted...)
	}
	return nil
}

// fit converts a value for the conversion with that letter, and returns null if they do not go together.
func fit(op mlir.Op, v mlir.Value, letter string, long bool) mlir.Value {
	ctx, t := op.Context(), v.Type()
	address := letter == "s" || letter == "p"
	if t.IsFloat() != strings.Contains("aAeEfFgG", letter) || address && t.Bits() != 64 {
		return mlir.Value{}
	}
	wanted, widen, narrow := "i32", "arith.extsi", "arith.trunci"
	switch {
	case t.IsFloat():
		wanted, widen, narrow = "f64", "arith.extf", "arith.truncf"
	case address, long && letter != "c":
		wanted = "i64"
	}
	switch {
	case t.IsIndex():
		return op.Convert("arith.index_cast", v, ctx.Type(wanted))
	case t.IsSigned(), t.IsUnsigned():
		v = op.Convert("builtin.unrealized_conversion_cast", v, ctx.Type(fmt.Sprint("i", t.Bits())))
	}
	if t.Bits() == 1 || t.IsUnsigned() || strings.Contains("ouxX", letter) {
		widen = "arith.extui"
	}
	switch to := ctx.Type(wanted); {
	case t.Bits() < to.Bits():
		return op.Convert(widen, v, to)
	case t.Bits() > to.Bits():
		return op.Convert(narrow, v, to)
	}
	return v
}

// printfName stands for C's printf until Finish, since the module may declare that itself with another type.
const printfName = "mlirjit.gpu.printf"

// lowerPrintf is for the host and the CPU device.
func lowerPrintf(u *stage.Unit, op mlir.Op) {
	u.Define(printfName, op, func() string { return "llvm.func " + symbol(printfName) + "(!llvm.ptr, ...) -> i32" })
	values, types := "%format", "!llvm.ptr"
	for i, t := range mlir.TypesOf(op.Operands()) {
		values, types = values+fmt.Sprint(", %in", i), types+", "+t.String()
	}
	op.Rewrite(fmt.Sprintf("%%format = %s\n%%count = llvm.call %s(%s) vararg(!llvm.func<i32 (ptr, ...)>) : (%s) -> i32",
		constantText(u, op, op.Attr("format").Text()+"\x00"), symbol(printfName), values, types))
}

func finishPrintf(host llvm.Module) {
	if standIn := host.Function(printfName); !standIn.IsNull() {
		standIn.ReplaceWith(host.Declare("printf", standIn.ValueType()))
		standIn.Erase()
	}
}
