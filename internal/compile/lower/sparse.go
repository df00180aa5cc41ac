package lower

import (
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// freeSparseTensors frees the sparse tensors of a program that frees none itself. Their storage moves as it grows, which
// hides it from the freeing of temporaries, so this is done on the tensors.
func freeSparseTensors(u *stage.Unit) {
	freesSparse := func(op mlir.Op) bool { return isSparse(op.Operand(0).Type()) }
	if !hasSparse(u) || slices.ContainsFunc(u.Module.Named("bufferization.dealloc_tensor"), freesSparse) {
		return
	}
	s := sparseOwners{u, map[mlir.Value]bool{}}
	var dead []mlir.Value
	for _, op := range u.Module.All() {
		for _, v := range op.Results() {
			if isSparse(v.Type()) && s.owns(v) && !slices.ContainsFunc(v.Uses(), s.handsOn) && len(v.Block().Terminator().Successors()) == 0 {
				dead = append(dead, v)
			}
		}
	}
	for _, v := range dead {
		v.Block().Terminator().Splice("bufferization.dealloc_tensor %in0 : "+v.Type().String(), v)
	}
}

// densifyPads gives a dense source to each pad that no kernel absorbs, which the sparsifier would leave behind.
func densifyPads(u *stage.Unit) {
	if !u.Has("tensor.pad") {
		return
	}
	for _, op := range u.Module.Named("tensor.pad") {
		t, result := op.Operand(0).Type(), op.Result(0)
		absorbed := !slices.ContainsFunc(result.Uses(), func(use mlir.Use) bool { return use.Op.Dialect() != "linalg" })
		if isSparse(t) && !isSparse(result.Type()) && !absorbed {
			dense, _, _ := strings.Cut(t.String(), ", #")
			op.SetOperand(0, op.Convert("sparse_tensor.convert", op.Operand(0), op.Context().Type(dense+">")))
		}
	}
}

// rebuildingOps give a sparse result storage of its own.
var rebuildingOps = []string{"sparse_tensor.concatenate", "tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape"}

type sparseOwners struct {
	unit  *stage.Unit
	known map[mlir.Value]bool
}

// owns reports whether the storage of v was made in v's own block, or by a call there.
func (s sparseOwners) owns(v mlir.Value) bool {
	if _, seen := s.known[v]; !seen {
		// Set first, so that recursion ends.
		s.known[v] = false
		s.known[v] = s.makesStorage(v)
	}
	return s.known[v]
}

func (s sparseOwners) makesStorage(v mlir.Value) bool {
	var updated mlir.Value
	switch def := v.Def(); {
	case def.Is("tensor.empty", "bufferization.alloc_tensor", "sparse_tensor.new"), def.Is(rebuildingOps...):
		return true
	case def.Is("sparse_tensor.convert"):
		return def.Operand(0).Type().Encoding() != v.Type().Encoding()
	case def.Is("func.call"):
		returns := s.unit.Symbol(def.Attr("callee").Text()).Named("func.return")
		if len(returns) != 1 {
			return false
		}
		returned := returns[0].Operand(v.Index())
		return s.owns(returned) && slices.Index(returns[0].Operands(), returned) == v.Index()
	case def.Is("sparse_tensor.load"):
		updated = def.Operand(0)
	case def.Is("tensor.insert"):
		updated = def.Operand(1)
	case def.Is("scf.for", "sparse_tensor.foreach"), def.Dialect() == "linalg":
		operands := def.Operands()
		updated = operands[len(operands)-len(def.Results())+v.Index()]
		// A loop may hand on a tensor from outside in place of the one that it was given.
		if def.Is("scf.for") && def.Body().Terminator().Operand(v.Index()).Block() != def.Body() {
			return false
		}
	default:
		return false
	}
	return updated.Block() == v.Block() && s.owns(updated)
}

// handsOn reports whether a use may give the tensor's storage to another value that outlives it.
func (s sparseOwners) handsOn(use mlir.Use) bool {
	op := use.Op
	switch {
	case op.Next().IsNull():
		return true
	case op.Is("tensor.extract_slice"):
		return slices.ContainsFunc(op.Result(0).Uses(), s.handsOn)
	case op.Dialect() == "linalg":
		return use.Index >= len(op.Operands())-len(op.Results())
	}
	return slices.ContainsFunc(op.Results(), func(result mlir.Value) bool {
		if result.Type().IsMemRef() {
			a := newOwnership(s.unit).follow(result)
			return a.taken() || slices.ContainsFunc(a.users, func(user mlir.Op) bool {
				return user.Next().IsNull() || user.Is("bufferization.to_tensor")
			})
		}
		return isSparse(result.Type()) && (!op.Is("func.call", "sparse_tensor.convert") && !op.Is(rebuildingOps...) || !s.owns(result))
	})
}
