package mlir

// #include "glue.h"
import "C"

// EraseArg removes the i-th argument, which must have no uses.
func (b Block) EraseArg(i int) { C.mlirBlockEraseArgument(b.c, C.uint(i)) }
