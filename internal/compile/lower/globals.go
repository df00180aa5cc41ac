package lower

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// isolateGlobals makes every ml_program global a tensor, and every load of a mutable one a copy.
func isolateGlobals(u *stage.Unit) error {
	ctx := u.Module.Context()
	asTensor := func(t mlir.Type) mlir.Type {
		if t.IsTensor() {
			return t
		}
		return ctx.Type(fmt.Sprintf("tensor<%s>", t))
	}
	for _, op := range u.Module.Named("ml_program.global_load", "ml_program.global_load_const", "ml_program.global_store") {
		symbol := op.Attr("global")
		global := u.Symbol(symbol.Text())
		t := global.Attr("type").Type()
		load := fmt.Sprintf("%%loaded = ml_program.global_load %s : %s\n", symbol, asTensor(t))
		switch {
		case op.Is("ml_program.global_store"):
			if !t.IsTensor() {
				op.Rewrite(fmt.Sprintf("%%t = tensor.from_elements %%in0 : %s\nml_program.global_store %s = %%t : %[1]s", asTensor(t), symbol))
			}
		case !t.IsTensor():
			op.Rewrite(load + fmt.Sprintf("%%x = tensor.extract %%loaded[] : %s\nreturn %%x : %s", asTensor(t), t))
		case global.HasAttr("is_mutable"):
			op.Rewrite(load + fmt.Sprintf("%%copy = bufferization.alloc_tensor() copy(%%loaded) : %s\nreturn %%copy : %[1]s", t))
		default:
			op.Rewrite(load + "return %loaded : " + t.String())
		}
	}
	for _, global := range u.Module.Named("ml_program.global") {
		t, value := global.Attr("type").Type(), global.Attr("value")
		if t.IsTensor() && t.Count() == mlir.Dynamic {
			return global.Errorf("a global tensor needs a static shape")
		}
		global.SetAttr("type", mlir.TypeAttr(asTensor(t)))
		if value.IsNull() {
			global.SetAttr("value", ctx.Attr(fmt.Sprintf("dense<%s> : %s", zeroOf(t.Elem()), asTensor(t))))
		} else if !t.IsTensor() {
			global.SetAttr("value", mlir.SplatAttr(asTensor(t), value))
		}
	}
	return nil
}

func zeroOf(t mlir.Type) string {
	switch {
	case t.IsComplex():
		return "(0.0, 0.0)"
	case t.IsFloat():
		return "0.0"
	default:
		return "0"
	}
}
