package mlir

// #include "glue.h"
import "C"

// Region is a list of blocks.
type Region struct{ c C.MlirRegion }

// Entry is the first block, or null.
func (r Region) Entry() Block { return Block{C.mlirRegionGetFirstBlock(r.c)} }

// Blocks returns all blocks.
func (r Region) Blocks() []Block {
	var blocks []Block
	for b := r.Entry(); !b.IsNull(); b = (Block{C.mlirBlockGetNextInRegion(b.c)}) {
		blocks = append(blocks, b)
	}
	return blocks
}

// TakeBody replaces r's blocks with those of other, which is left empty.
func (r Region) TakeBody(other Region) { C.mlirRegionTakeBody(r.c, other.c) }

// Block is a list of ops with arguments.
type Block struct{ c C.MlirBlock }

// IsNull reports whether b is no block.
func (b Block) IsNull() bool { return b.c.ptr == nil }

// Parent is the op whose region holds b.
func (b Block) Parent() Op { return Op{C.mlirBlockGetParentOperation(b.c)} }

// Region is the region that holds b.
func (b Block) Region() Region { return Region{C.mlirBlockGetParentRegion(b.c)} }

// First is the first op, or null.
func (b Block) First() Op { return Op{C.mlirBlockGetFirstOperation(b.c)} }

// Terminator is the op that ends b, or null.
func (b Block) Terminator() Op { return Op{C.mlirBlockGetTerminator(b.c)} }

// Ops returns the ops directly in b.
func (b Block) Ops() []Op {
	var ops []Op
	for op := b.First(); !op.IsNull(); op = op.Next() {
		ops = append(ops, op)
	}
	return ops
}

// Holder is the op directly in b that is or contains op, or null.
func (b Block) Holder(op Op) Op {
	for !op.IsNull() && op.Block() != b {
		op = op.Parent()
	}
	return op
}

// Args returns the block's arguments.
func (b Block) Args() []Value {
	return collect(C.mlirBlockGetNumArguments(b.c), func(i C.intptr_t) Value { return Value{C.mlirBlockGetArgument(b.c, i)} })
}

// AddArg appends an argument.
func (b Block) AddArg(t Type) Value {
	return Value{C.mlirBlockAddArgument(b.c, t.c, b.Parent().Location().c)}
}

// Value is an op's result or a block's argument.
type Value struct{ c C.MlirValue }

// IsNull reports whether v is no value.
func (v Value) IsNull() bool { return v.c.ptr == nil }

// Type is the value's type.
func (v Value) Type() Type { return Type{C.mlirValueGetType(v.c)} }

// SetType changes the value's type in place.
func (v Value) SetType(t Type) { C.mlirValueSetType(v.c, t.c) }

// Def is the op that defines v, and is null for a block's argument.
func (v Value) Def() Op {
	if !C.mlirValueIsAOpResult(v.c) {
		return Op{}
	}
	return Op{C.mlirOpResultGetOwner(v.c)}
}

// Block is the block in which v is defined.
func (v Value) Block() Block {
	if def := v.Def(); !def.IsNull() {
		return def.Block()
	}
	return Block{C.mlirBlockArgumentGetOwner(v.c)}
}

// Index is v's position among its op's results or its block's arguments.
func (v Value) Index() int {
	if C.mlirValueIsAOpResult(v.c) {
		return int(C.mlirOpResultGetResultNumber(v.c))
	}
	return int(C.mlirBlockArgumentGetArgNumber(v.c))
}

// Constant returns the value of an integer or index that arith.constant or index.constant defines.
func (v Value) Constant() (int64, bool) {
	if def := v.Def(); def.Is("arith.constant", "index.constant") && def.Attr("value").IsInteger() {
		return def.Attr("value").Int(), true
	}
	return 0, false
}

// Use is one operand of an op.
type Use struct {
	Op    Op
	Index int
}

// Uses returns the operands that are v.
func (v Value) Uses() []Use {
	var uses []Use
	for use := C.mlirValueGetFirstUse(v.c); use.ptr != nil; use = C.mlirOpOperandGetNextUse(use) {
		uses = append(uses, Use{Op{C.mlirOpOperandGetOwner(use)}, int(C.mlirOpOperandGetOperandNumber(use))})
	}
	return uses
}

// ReplaceWith makes every use of v a use of other.
func (v Value) ReplaceWith(other Value) { C.mlirValueReplaceAllUsesOfWith(v.c, other.c) }

// TypesOf returns the type of each value.
func TypesOf(values []Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type()
	}
	return types
}
