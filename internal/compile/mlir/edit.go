package mlir

// #include "glue.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

// parseOurs parses text that the compiler wrote, so a failure is a bug. Nothing is verified, because the text may name
// symbols of the module that it is meant for.
func (c Context) parseOurs(text string) Op {
	module, err := checked(C.mlirjitParseModule(c.c, terminated(text), ref("<generated>"), false))
	if err != nil {
		panic("generated MLIR does not parse:\n" + text)
	}
	return module
}

// Splice inserts ops, written as text, in front of o and gives them o's location. In the text the inputs are %in0, %in1
// and so on. If it ends with a `return`, Splice returns that op's operands.
func (o Op) Splice(text string, inputs ...Value) []Value {
	module := o.Context().parseOurs("func.func @splice(" + Params("%in", TypesOf(inputs)) + ") {\n" + text + "\n}")
	defer module.Erase()
	module.SetLocations(o.Location())
	body := module.Body().First().Body()
	for i, arg := range body.Args() {
		arg.ReplaceWith(inputs[i])
	}
	for _, op := range body.Ops() {
		if op.Is("func.return") {
			return op.Operands()
		}
		op.MoveBefore(o)
	}
	return nil
}

// Rewrite replaces o by a Splice whose inputs are o's operands and whose `return` gives o's results.
func (o Op) Rewrite(text string) { o.ReplaceWith(o.Splice(text, o.Operands()...)...) }

// Append adds functions and globals, written as text, to the end of the module o, and returns them.
func (o Op) Append(text string, location Location) []Op {
	module := o.Context().parseOurs("module {\n" + text + "\n}")
	defer module.Erase()
	module.SetLocations(location)
	ops := module.Body().Ops()
	for _, op := range ops {
		op.MoveToEnd(o.Body())
	}
	return ops
}

// Insert builds an op with no regions or attributes in front of o, at o's location. Its dialect must be loaded.
func (o Op) Insert(name string, operands []Value, results ...Type) Op {
	op := C.createOp(ref(name), o.Location().c,
		C.intptr_t(len(operands)), (*C.MlirValue)(unsafe.Pointer(unsafe.SliceData(operands))),
		C.intptr_t(len(results)), (*C.MlirType)(unsafe.Pointer(unsafe.SliceData(results))))
	C.mlirBlockInsertOwnedOperationBefore(o.Block().c, o.c, op)
	return Op{op}
}

// Convert is Insert for an op with one operand and one result, which it returns.
func (o Op) Convert(name string, v Value, to Type) Value {
	return o.Insert(name, []Value{v}, to).Result(0)
}

// CloneBefore puts a deep copy of o in front of another op, and returns it.
func (o Op) CloneBefore(next Op) Op {
	clone := C.mlirOperationClone(o.c)
	C.mlirBlockInsertOwnedOperationBefore(next.Block().c, next.c, clone)
	return Op{clone}
}

// Clone returns a deep copy that belongs to no block.
func (o Op) Clone() Op { return Op{C.mlirOperationClone(o.c)} }

// MoveBefore moves o in front of another op.
func (o Op) MoveBefore(next Op) { C.mlirOperationMoveBefore(o.c, next.c) }

// Detach takes o out of its block.
func (o Op) Detach() { C.mlirOperationRemoveFromParent(o.c) }

// MoveToEnd makes o the last op of a block.
func (o Op) MoveToEnd(b Block) {
	o.Detach()
	C.mlirBlockAppendOwnedOperation(b.c, o.c)
}

// SetLocation gives a location to o alone.
func (o Op) SetLocation(location Location) { C.mlirOperationSetLocation(o.c, location.c) }

// SetLocations gives a location to o and to all that it holds.
func (o Op) SetLocations(location Location) { C.setNestedLocations(o.c, location.c) }

// ReplaceWith erases o, after giving the uses of its results to the values.
func (o Op) ReplaceWith(values ...Value) {
	for i, result := range o.Results() {
		result.ReplaceWith(values[i])
	}
	o.Erase()
}

// Erase destroys o, whose results must have no uses.
func (o Op) Erase() { C.mlirOperationDestroy(o.c) }

// Rename changes the symbol that o defines, and its uses in the module around it.
func (o Op) Rename(name string) {
	C.mlirSymbolTableReplaceAllSymbolUses(ref(o.Symbol()), ref(name), o.Parent().c)
	o.SetAttr("sym_name", o.Context().StringAttr(name))
}

// Quote spells s as a string literal of MLIR, whatever bytes it holds.
func Quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%02X`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// Names spells n numbered values: "%a0, %a1".
func Names(prefix string, n int) string {
	return list(n, func(i int) string { return fmt.Sprint(prefix, i) })
}

// Params spells numbered parameters: "%a0: i32, %a1: f32".
func Params(prefix string, types []Type) string {
	return list(len(types), func(i int) string { return fmt.Sprintf("%s%d: %s", prefix, i, types[i]) })
}

// TypeList spells types with commas between them.
func TypeList(types []Type) string {
	return list(len(types), func(i int) string { return types[i].String() })
}

func list(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}
