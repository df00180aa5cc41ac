package lower

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// A temporary that leaves its block, through a branch or a loop, dies at a place that only the running program knows. Its
// pointer goes on a short list on the stack. At the end of each turn of a loop, and of the function, the pointers that
// were added since the start are freed, except those of the buffers that are handed on.

// listFunctions work on a list whose first element is the index of its last. The lowest bit of a pointer means "keep".
var listFunctions = fmt.Sprintf(`
func.func private @mlirjit.list.add(%%list: memref<?xindex>, %%pointer: index) {
	%%zero = arith.constant 0 : index
	%%one = arith.constant 1 : index
	%%global = arith.constant %d : index
	%%last = memref.load %%list[%%zero] : memref<?xindex>
	%%next = arith.addi %%last, %%one : index
	%%room = memref.dim %%list, %%zero : memref<?xindex>
	%%fits = arith.cmpi ult, %%next, %%room : index
	%%heap = arith.cmpi ne, %%pointer, %%global : index
	%%wanted = arith.andi %%fits, %%heap : i1
	%%new = scf.for %%i = %%one to %%next step %%one iter_args(%%unseen = %%wanted) -> i1 {
		%%entry = memref.load %%list[%%i] : memref<?xindex>
		%%other = arith.cmpi ne, %%entry, %%pointer : index
		%%still = arith.andi %%unseen, %%other : i1
		scf.yield %%still : i1
	}
	scf.if %%new {
		memref.store %%pointer, %%list[%%next] : memref<?xindex>
		memref.store %%next, %%list[%%zero] : memref<?xindex>
	}
	return
}`, artifact.StaticBuffer) + `
func.func private @mlirjit.list.keep(%list: memref<?xindex>, %mark: index, %pointer: index) {
	%zero = arith.constant 0 : index
	%one = arith.constant 1 : index
	%last = memref.load %list[%zero] : memref<?xindex>
	scf.for %before = %mark to %last step %one {
		%i = arith.addi %before, %one : index
		%entry = memref.load %list[%i] : memref<?xindex>
		%same = arith.cmpi eq, %entry, %pointer : index
		%bit = arith.index_castui %same : i1 to index
		%flagged = arith.ori %entry, %bit : index
		memref.store %flagged, %list[%i] : memref<?xindex>
	}
	return
}
func.func private @mlirjit.list.sweep(%list: memref<?xindex>, %mark: index) {
	%zero = arith.constant 0 : index
	%one = arith.constant 1 : index
	%last = memref.load %list[%zero] : memref<?xindex>
	%newLast = scf.for %before = %mark to %last step %one iter_args(%kept = %mark) -> index {
		%i = arith.addi %before, %one : index
		%entry = memref.load %list[%i] : memref<?xindex>
		%bit = arith.andi %entry, %one : index
		%keep = arith.cmpi eq, %bit, %one : index
		%next = arith.addi %kept, %bit : index
		scf.if %keep {
			%pointer = arith.xori %entry, %one : index
			memref.store %pointer, %list[%next] : memref<?xindex>
		} else {
			%address = arith.index_cast %entry : index to i64
			%pointer = llvm.inttoptr %address : i64 to !llvm.ptr
			%blank = llvm.mlir.zero : !llvm.struct<(ptr, ptr, i64)>
			%descriptor = llvm.insertvalue %pointer, %blank[0] : !llvm.struct<(ptr, ptr, i64)>
			%buffer = builtin.unrealized_conversion_cast %descriptor : !llvm.struct<(ptr, ptr, i64)> to memref<i8>
			memref.dealloc %buffer : memref<i8>
		}
		scf.yield %next : index
	}
	memref.store %newLast, %list[%zero] : memref<?xindex>
	return
}`

// trackBuffers frees the buffers of one function by lists: one for each part of it that a thread runs from start to end.
func trackBuffers(u *stage.Unit, buffers []buffer) {
	buffers = slices.DeleteFunc(buffers, func(b buffer) bool { return !b.value.Type().MemorySpace().IsNull() })
	for len(buffers) > 0 {
		scope := scopeOf(buffers[0].value.Def())
		u.Define("mlirjit.list.add", scope, func() string { return listFunctions })
		var inside, rest []buffer
		for _, b := range buffers {
			if scopeOf(b.value.Def()) == scope {
				inside = append(inside, b)
			} else {
				rest = append(rest, b)
			}
		}
		trackInScope(scope, inside)
		buffers = rest
	}
}

func scopeOf(op mlir.Op) mlir.Op {
	scope := op.Parent()
	for scope.Is("scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region", "affine.for", "affine.if", "memref.alloca_scope") {
		scope = scope.Parent()
	}
	return scope
}

func trackInScope(scope mlir.Op, buffers []buffer) {
	// Each buffer is on the list at most once for the current turn, and each loop carries a known number from the last.
	room := 1 + len(buffers)
	var loops []mlir.Op
	for _, b := range buffers {
		for op := b.value.Def().Parent(); op != scope; op = op.Parent() {
			if op.Is("scf.for", "scf.while", "affine.for") && !slices.Contains(loops, op) {
				loops, room = append(loops, op), room+len(op.Operands())+len(op.Results())
			}
		}
	}
	region := scope.Regions()[0]
	for _, other := range scope.Regions() {
		if slices.ContainsFunc(other.Blocks(), func(b mlir.Block) bool { return !b.Holder(buffers[0].value.Def()).IsNull() }) {
			region = other
		}
	}
	start := region.Entry().First().Splice(fmt.Sprintf(`
		%%zero = arith.constant 0 : index
		%%memory = memref.alloca() : memref<%dxindex>
		%%list = memref.cast %%memory : memref<%[1]dxindex> to memref<?xindex>
		memref.store %%zero, %%list[%%zero] : memref<?xindex>
		return %%list, %%zero : memref<?xindex>, index`, room))
	list, zero := start[0], start[1]

	for _, b := range buffers {
		addToList(list, b)
	}
	for _, loop := range loops {
		mark := loop.Splice("%mark = memref.load %in0[%in1] : memref<?xindex>\nreturn %mark : index", list, zero)[0]
		for _, body := range loop.Regions() {
			sweep(list, mark, body.Entry().Terminator())
		}
	}
	for _, block := range region.Blocks() {
		if end := block.Terminator(); len(end.Successors()) == 0 {
			sweep(list, zero, end)
		}
	}
}

// addToList lists a buffer where it is made, unless it turns out to be one that its call was given.
func addToList(list mlir.Value, b buffer) {
	def := b.value.Def()
	next := def.Next()
	pointer := allocatedPointer(next, b.value)
	for _, i := range b.params {
		pointer = next.Splice(fmt.Sprintf(`%%global = arith.constant %d : index
			%%given = arith.cmpi eq, %%in0, %%in1 : index
			%%pointer = arith.select %%given, %%global, %%in0 : index
			return %%pointer : index`, artifact.StaticBuffer), pointer, allocatedPointer(next, def.Operand(i)))[0]
	}
	next.Splice("func.call @mlirjit.list.add(%in0, %in1) : (memref<?xindex>, index) -> ()", list, pointer)
}

// sweep frees what was listed after mark and is not handed on by a terminator.
func sweep(list, mark mlir.Value, terminator mlir.Op) {
	for _, v := range terminator.Operands() {
		if v.Type().IsMemRef() && v.Type().MemorySpace().IsNull() {
			terminator.Splice("func.call @mlirjit.list.keep(%in0, %in1, %in2) : (memref<?xindex>, index, index) -> ()",
				list, mark, allocatedPointer(terminator, v))
		}
	}
	terminator.Splice("func.call @mlirjit.list.sweep(%in0, %in1) : (memref<?xindex>, index) -> ()", list, mark)
}

// allocatedPointer returns, as an index, the pointer that freeing a buffer would free. No memref op gives it.
func allocatedPointer(before mlir.Op, buffer mlir.Value) mlir.Value {
	descriptor, read := "!llvm.struct<(ptr, ptr, i64)>", "%pointer = llvm.extractvalue %in0[0] : "
	if rank := len(buffer.Type().Shape()); rank > 0 {
		descriptor = fmt.Sprintf("!llvm.struct<(ptr, ptr, i64, array<%d x i64>, array<%[1]d x i64>)>", rank)
	}
	read += descriptor
	if !buffer.Type().IsRanked() {
		descriptor = "!llvm.struct<(i64, ptr)>"
		read = "%ranked = llvm.extractvalue %in0[1] : " + descriptor + "\n%pointer = llvm.load %ranked : !llvm.ptr -> !llvm.ptr"
	}
	return before.Splice(read+`
		%address = llvm.ptrtoint %pointer : !llvm.ptr to i64
		%index = arith.index_cast %address : i64 to index
		return %index : index`, reinterpret(before, buffer, before.Context().Type(descriptor)))[0]
}
