package mlir

// #include <mlir-c/Dialect/Linalg.h>
// #include "glue.h"
import "C"

import "slices"

// Linear is a sum of multiples of an affine map's dimensions, and a constant.
type Linear struct {
	Factors  []int64
	Constant int64
}

// Plus is l + times*other.
func (l Linear) Plus(times int64, other Linear) Linear {
	sum := Linear{slices.Clone(l.Factors), l.Constant + times*other.Constant}
	for i, factor := range other.Factors {
		sum.Factors[i] += times * factor
	}
	return sum
}

// IsConstant reports whether l depends on no dimension.
func (l Linear) IsConstant() bool {
	return !slices.ContainsFunc(l.Factors, func(factor int64) bool { return factor != 0 })
}

// IndexingMaps returns, for each operand of a structured linalg op, its subscripts in terms of the op's loops. It fails
// for any other op, and for a subscript that is not linear.
func (o Op) IndexingMaps() (maps [][]Linear, loops int, ok bool) {
	for _, attr := range (Attr{C.mlirLinalgGetIndexingMapsAttribute(o.c)}).Elements() {
		m := C.mlirAffineMapAttrGetValue(attr.c)
		loops = int(C.mlirAffineMapGetNumDims(m))
		subscripts := make([]Linear, C.mlirAffineMapGetNumResults(m))
		for i := range subscripts {
			if subscripts[i], ok = linear(C.mlirAffineMapGetResult(m, C.intptr_t(i)), loops); !ok {
				return nil, 0, false
			}
		}
		maps = append(maps, subscripts)
	}
	return maps, loops, maps != nil
}

func linear(e C.MlirAffineExpr, dims int) (Linear, bool) {
	l := Linear{Factors: make([]int64, dims)}
	switch {
	case bool(C.mlirAffineExprIsADim(e)):
		l.Factors[C.mlirAffineDimExprGetPosition(e)] = 1
		return l, true
	case bool(C.mlirAffineExprIsAConstant(e)):
		l.Constant = int64(C.mlirAffineConstantExprGetValue(e))
		return l, true
	case bool(C.mlirAffineExprIsAAdd(e) || C.mlirAffineExprIsAMul(e)):
		left, leftOK := linear(C.mlirAffineBinaryOpExprGetLHS(e), dims)
		right, rightOK := linear(C.mlirAffineBinaryOpExprGetRHS(e), dims)
		if C.mlirAffineExprIsAAdd(e) {
			return left.Plus(1, right), leftOK && rightOK
		}
		return l.Plus(right.Constant, left), leftOK && rightOK && right.IsConstant()
	}
	return l, false
}
