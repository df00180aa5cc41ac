package mlir

// #include "glue.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"
)

// Op is an operation.
type Op struct{ c C.MlirOperation }

// IsNull reports whether o is no operation.
func (o Op) IsNull() bool { return o.c.ptr == nil }

// Context is the context that o lives in.
func (o Op) Context() Context { return Context{C.mlirOperationGetContext(o.c)} }

// opNames saves a copy of the name for each op looked at.
var opNames = map[C.MlirIdentifier]string{}

func opName(id C.MlirIdentifier) string {
	name, known := opNames[id]
	if !known {
		name = goString(C.mlirIdentifierStr(id))
		opNames[id] = name
	}
	return name
}

// Name is the op's name, such as "arith.addi", and is empty for a null op.
func (o Op) Name() string {
	if o.IsNull() {
		return ""
	}
	return opName(C.mlirOperationGetName(o.c))
}

// Is reports whether o has one of the names.
func (o Op) Is(names ...string) bool { return slices.Contains(names, o.Name()) }

// Dialect is the part of the op's name before the first dot.
func (o Op) Dialect() string {
	dialect, _, _ := strings.Cut(o.Name(), ".")
	return dialect
}

// Location is where o came from.
func (o Op) Location() Location { return Location{C.mlirOperationGetLocation(o.c)} }

// Parent is the op whose region holds o, or null.
func (o Op) Parent() Op { return Op{C.mlirOperationGetParentOperation(o.c)} }

// Enclosing is the nearest op around o that has one of the names, or null.
func (o Op) Enclosing(names ...string) Op {
	parent := o.Parent()
	for !parent.IsNull() && !parent.Is(names...) {
		parent = parent.Parent()
	}
	return parent
}

// Contains reports whether inner is o or is nested in it.
func (o Op) Contains(inner Op) bool {
	for !inner.IsNull() && inner != o {
		inner = inner.Parent()
	}
	return inner == o
}

// Block is the block that holds o.
func (o Op) Block() Block { return Block{C.mlirOperationGetBlock(o.c)} }

// Next is the op after o in its block, or null.
func (o Op) Next() Op { return Op{C.mlirOperationGetNextInBlock(o.c)} }

// IsBefore reports whether o precedes another op of its block.
func (o Op) IsBefore(other Op) bool { return bool(C.mlirOperationIsBeforeInBlock(o.c, other.c)) }

// HasEffects reports whether o may do anything besides computing its results.
func (o Op) HasEffects() bool { return bool(C.mlirjitHasEffects(o.c)) }

// Operand returns the i-th operand.
func (o Op) Operand(i int) Value { return Value{C.mlirOperationGetOperand(o.c, C.intptr_t(i))} }

// Operands returns all operands.
func (o Op) Operands() []Value {
	return collect(C.mlirOperationGetNumOperands(o.c), func(i C.intptr_t) Value { return o.Operand(int(i)) })
}

// OperandGroups splits the operands as the op's operandSegmentSizes does.
func (o Op) OperandGroups() [][]Value {
	var groups [][]Value
	rest := o.Operands()
	for _, size := range o.Attr("operandSegmentSizes").Ints() {
		groups, rest = append(groups, rest[:size:size]), rest[size:]
	}
	return groups
}

// SetOperand replaces the i-th operand.
func (o Op) SetOperand(i int, v Value) { C.mlirOperationSetOperand(o.c, C.intptr_t(i), v.c) }

// SetOperands replaces all operands.
func (o Op) SetOperands(values ...Value) {
	C.mlirOperationSetOperands(o.c, C.intptr_t(len(values)), (*C.MlirValue)(unsafe.Pointer(unsafe.SliceData(values))))
}

// Result returns the i-th result.
func (o Op) Result(i int) Value { return Value{C.mlirOperationGetResult(o.c, C.intptr_t(i))} }

// Results returns all results.
func (o Op) Results() []Value {
	return collect(C.mlirOperationGetNumResults(o.c), func(i C.intptr_t) Value { return o.Result(int(i)) })
}

// Regions returns all regions.
func (o Op) Regions() []Region {
	return collect(C.mlirOperationGetNumRegions(o.c), func(i C.intptr_t) Region { return Region{C.mlirOperationGetRegion(o.c, i)} })
}

// Body is the first block of the first region, and is null for a declaration.
func (o Op) Body() Block { return Region{C.mlirOperationGetRegion(o.c, 0)}.Entry() }

// Successors returns the blocks that a terminator branches to.
func (o Op) Successors() []Block {
	return collect(C.mlirOperationGetNumSuccessors(o.c), func(i C.intptr_t) Block { return Block{C.mlirOperationGetSuccessor(o.c, i)} })
}

// Attr returns an attribute, inherent or discardable, or null.
func (o Op) Attr(name string) Attr { return Attr{C.mlirOperationGetAttributeByName(o.c, ref(name))} }

// HasAttr reports whether o has the attribute.
func (o Op) HasAttr(name string) bool { return !o.Attr(name).IsNull() }

// SetAttr sets an attribute.
func (o Op) SetAttr(name string, a Attr) { C.mlirOperationSetAttributeByName(o.c, ref(name), a.c) }

// Mark sets a unit attribute.
func (o Op) Mark(name string) { o.SetAttr(name, Attr{C.mlirUnitAttrGet(o.Context().c)}) }

// RemoveAttr removes an attribute if o has it.
func (o Op) RemoveAttr(name string) { C.mlirOperationRemoveAttributeByName(o.c, ref(name)) }

// Symbol is the name that o defines, or empty.
func (o Op) Symbol() string { return o.Attr("sym_name").Text() }

// All returns o and every op nested in it, each before those that it holds.
func (o Op) All() []Op { return o.Find(func(string) bool { return true }) }

// Named is All for the ops that have one of the names.
func (o Op) Named(names ...string) []Op {
	return o.Find(func(name string) bool { return slices.Contains(names, name) })
}

// Find is All for the ops whose name is wanted.
func (o Op) Find(wanted func(name string) bool) []Op {
	list := C.listNestedOps(o.c)
	defer C.free(unsafe.Pointer(list.data))
	var found []Op
	for _, entry := range unsafe.Slice(list.data, list.length) {
		if wanted(opName(entry.name)) {
			found = append(found, Op{entry.op})
		}
	}
	return found
}

// Verify checks o and all that it holds.
func (o Op) Verify() error {
	if !C.mlirOperationVerify(o.c) {
		return ErrReported
	}
	return nil
}

func (o Op) String() string {
	return printed(func(print C.MlirStringCallback, text unsafe.Pointer) { C.mlirOperationPrint(o.c, print, text) })
}

// SetArgAttr sets an attribute of a function's i-th parameter.
func (o Op) SetArgAttr(i int, name string, value Attr) {
	all := o.Attr("arg_attrs").Elements()
	if all == nil {
		params, _ := o.Attr("function_type").Type().Signature()
		all = slices.Repeat([]Attr{{C.mlirDictionaryAttrGet(o.Context().c, 0, nil)}}, len(params))
	}
	all[i] = all[i].With(name, value)
	o.SetAttr("arg_attrs", o.Context().ArrayAttr(all))
}
