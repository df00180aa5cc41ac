package tune

import "github.com/mlirjit/mlirjit/internal/compile/mlir"

// mayOverlap reports whether the order of s's points could matter, because operand x shares memory with the output y.
func (k kernels) mayOverlap(s *structured, x, y int) bool {
	inPlace := x < s.firstOutput() && s.operands[x].equal(s.operands[y]) && !s.anyLoop(s.reduces)
	return !inPlace && !k.disjoint(s.operands[x].value, s.operands[y].value)
}

// disjoint reports whether two memrefs are known to share no memory.
func (k kernels) disjoint(x, y mlir.Value) bool {
	x, y = viewed(x), viewed(y)
	if x.Def().Is("memref.get_global") && y.Def().Is("memref.get_global") {
		return x.Def().Attr("name") != y.Def().Attr("name")
	}
	return x != y && (isNew(x) && hasOwnOrigin(y) || isNew(y) && hasOwnOrigin(x) || k.isConstant(x) || k.isConstant(y))
}

// viewed is the memref of which v is a view, or v itself.
func viewed(v mlir.Value) mlir.Value {
	for v.Def().Is("memref.subview", "memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.reshape",
		"memref.reinterpret_cast", "memref.view", "memref.transpose", "memref.assume_alignment") {
		v = v.Def().Operand(0)
	}
	return v
}

func isNew(v mlir.Value) bool { return v.Def().Is("memref.alloc", "memref.alloca") }

// hasOwnOrigin reports whether v cannot come from another allocation of its function.
func hasOwnOrigin(v mlir.Value) bool {
	if block := v.Block(); v.Def().IsNull() {
		return block.Parent().Is("func.func") && block == block.Parent().Body()
	}
	return isNew(v) || v.Def().Is("memref.get_global")
}

func (k kernels) isConstant(v mlir.Value) bool {
	return v.Def().Is("memref.get_global") && k.Symbol(v.Def().Attr("name").Text()).HasAttr("constant")
}
