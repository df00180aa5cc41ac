package kernel

import (
	"fmt"
	"strings"
)

// Given is the scalar that already has this name where a site will stand.
func (b *Builder) Given(name string, t Type) Value {
	if t == Index {
		return b.fromIndex(b.GivenVector(name, t, 0))
	}
	return b.GivenVector(name, t, 0)
}

// GivenVector is Given for a vector.
func (b *Builder) GivenVector(name string, elem Type, lanes int) Value {
	return Value{owner: b, name: name, elem: elem, lanes: lanes}
}

// Address is the pointer to the element at offset of a memref, given the memref's name and type.
func (b *Builder) Address(memref, memrefType string, elem Type, offset Value) Value {
	aligned := b.op(Index, 0, "memref.extract_aligned_pointer_as_index %s : %s -> index", memref, memrefType)
	return b.at(b.convert("llvm.inttoptr", b.fromIndex(aligned), pointer), elem, offset)
}

// Dim is one size of a memref.
func (b *Builder) Dim(memref, memrefType string, dim int) Value {
	return b.fromIndex(b.op(Index, 0, "memref.dim %s, %s : %s", memref, b.op(Index, 0, "arith.constant %d : index", dim), memrefType))
}

// Layout gives a function for the offset of a memref, at -1, and its strides. Ask it for the dynamic ones alone: MLIR
// folds the others into constants that it then fails to lower.
func (b *Builder) Layout(memref, memrefType string, elem Type, rank int) func(dim int) Value {
	all := b.fresh(Index, 0).name
	b.Do("%s:%d = memref.extract_strided_metadata %s : %s -> memref<%s>%s", all, 2+2*rank, memref, memrefType, elem, strings.Repeat(", index", 1+2*rank))
	return func(dim int) Value {
		if dim < 0 {
			return b.Given(all+"#1", Index)
		}
		return b.Given(fmt.Sprintf("%s#%d", all, 2+rank+dim), Index)
	}
}

// FillOnce fills a buffer with a constant, unless the global i64 named flag says that this has been done. Threads that
// race all write the same bytes.
func (b *Builder) FillOnce(flag string, buffer Value, elements int64, value *Expr) {
	// The size and the value are arguments, so that all buffers of a type share the code.
	done, size := b.op(pointer, 0, "llvm.mlir.addressof @%s : !llvm.ptr", flag), b.constant(fmt.Sprint(elements), i64, 0)
	start := b.constant(value.Text, value.Type.computed(), 0)
	b.outline(serialFamily, nil, func(b *Builder, _ []Value) {
		b.when(b.equal(b.effect(i64, 0, "llvm.load %s atomic acquire {alignment = 8 : i64} : !llvm.ptr -> i64", done), Int(0)), func() {
			b.Run(Nest{
				Extents: []Value{size},
				Operands: []Operand{
					{Kind: Uniform, Elem: value.Type, Base: start, Strides: []Value{Int(0)}},
					{Kind: Buffer, Elem: value.Type, Base: buffer, Strides: []Value{Int(1)}, Untouched: true},
				},
				Results: []*Expr{{Op: Read, Type: value.Type}},
			})
			b.Do("llvm.store %s, %s atomic release {alignment = 8 : i64} : i64, !llvm.ptr", Int(1), done)
		})
	})
}
