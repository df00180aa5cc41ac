package mlir

// #include "glue.h"
import "C"

import "unsafe"

// InDefaultSpace returns a memref type without its memory space, and any other type as it is.
func (t Type) InDefaultSpace() Type {
	switch {
	case !t.IsMemRef():
		return t
	case !t.IsRanked():
		return Type{C.mlirUnrankedMemRefTypeGet(t.Elem().c, C.MlirAttribute{})}
	}
	shape := t.Shape()
	return Type{C.mlirMemRefTypeGet(t.Elem().InDefaultSpace().c, C.intptr_t(len(shape)), (*C.int64_t)(unsafe.SliceData(shape)),
		C.mlirMemRefTypeGetLayout(t.c), C.MlirAttribute{})}
}
