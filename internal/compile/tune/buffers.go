package tune

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// kernels replaces the structured ops of one module.
type kernels struct {
	*stage.Unit
	library *kernel.Library
	// starts has, for an op whose fill has been left to it, that fill.
	starts map[mlir.Op]mlir.Op
	// advised has the buffers whose pages a kernel has prepared.
	advised map[mlir.Value]bool
}

func writeKernels(u *stage.Unit) error {
	k := kernels{Unit: u, library: newLibrary(u), starts: map[mlir.Op]mlir.Op{}, advised: map[mlir.Value]bool{}}
	for _, op := range u.Module.Find(func(name string) bool { return isLinalg(name) || name == "memref.copy" }) {
		if s, ok := k.read(op); ok && !k.deferFill(s) && !isSmallMemcpy(s) {
			k.replace(s)
		}
	}
	k.fillSplatsLazily()
	return nil
}

// read gives the op if it is to become a kernel.
func (k kernels) read(op mlir.Op) (*structured, bool) {
	s, ok := readStructured(op)
	if !ok || s.tiny() || !onHost(k.Unit, op) {
		return nil, false
	}
	return s, !slices.ContainsFunc(s.operands, func(o operand) bool { return o.isShaped() && !o.value.Type().IsMemRef() }) &&
		!slices.ContainsFunc(s.outputs(), func(o operand) bool {
			strides, _, _ := o.value.Type().Strides()
			return slices.Contains(strides, 0)
		})
}

// isSmallMemcpy reports whether s is a copy that lowers to a call of memcpy, and that threads are not known to help.
func isSmallMemcpy(s *structured) bool {
	from, to := s.operands[0].value, s.outputs()[0].value
	return s.op.Is("memref.copy") && from.Type().HasIdentityLayout() && to.Type().HasIdentityLayout() && to.Type().Count() < 1<<18
}

// deferFill leaves a fill to the reduction that is next to touch its buffer, which then need not read the buffer.
func (k kernels) deferFill(fill *structured) bool {
	buffer := fill.outputs()[0].value
	if !fill.op.Is("linalg.fill") || fill.op.Operand(0).Type() != buffer.Type().Elem() {
		return false
	}
	touches := func(v mlir.Value) bool { return v.Type().IsMemRef() && !k.disjoint(v, buffer) }
	next := fill.op.Next()
	for !next.IsNull() && (!next.HasEffects() || next.Is("memref.alloc", "memref.dealloc", "memref.copy", "linalg.fill") &&
		!slices.ContainsFunc(next.Operands(), touches)) {
		next = next.Next()
	}
	s, ok := k.read(next)
	if !ok || len(s.results) != 1 || !s.anyLoop(s.reduces) || s.outputs()[0].value != buffer || !s.outputs()[0].isWhole() {
		return false
	}
	k.starts[next] = fill.op
	return true
}

func (k kernels) replace(s *structured) {
	at := newSite(k.library, s.op)
	nest := kernel.Nest{Results: s.results}
	for loop := range s.loops {
		nest.Extents = append(nest.Extents, at.size(s.bound(loop)))
	}
	for i, o := range s.operands {
		described := at.operand(o, s.loops)
		if i >= s.firstOutput() {
			described.Untouched = o.value.Def().Is("memref.alloc") && !k.advised[o.value]
			k.advised[o.value] = true
		} else if !kernel.Reads(s.results, i) {
			described = at.operand(operand{}, s.loops)
		}
		nest.Operands = append(nest.Operands, described)
		for j := range i {
			if i >= s.firstOutput() && nest.Operands[j].Kind == kernel.Buffer && k.mayOverlap(s, j, i) {
				nest.MayOverlap = append(nest.MayOverlap, [2]int{j, i})
			}
		}
	}
	if fill, ok := k.starts[s.op]; ok {
		start := at.scalar(fill.Operand(0))
		nest.Start = &start
		delete(k.starts, s.op)
		fill.Erase()
	}
	at.Run(nest)
	k.splice(at, s.op)
	s.op.Erase()
}

// splice puts a site in front of op, and the functions that it is first to call into the module, at op's location.
func (k kernels) splice(at *site, op mlir.Op) {
	op.Splice(at.Text(), at.inputs...)
	if text := k.library.TakeDefinitions(); text != "" {
		k.Module.Append(text, op.Location())
	}
}
