#ifndef MLIRJIT_COMPILE_MLIR_GLUE_H
#define MLIRJIT_COMPILE_MLIR_GLUE_H

#include <stdlib.h>

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

#include "../native/native.h"

// Text collects what MLIR prints through a callback. Its owner frees data.
typedef struct {
  char *data;
  size_t length, capacity;
} Text;
void appendText(MlirStringRef piece, void *text);

// Ops lists operations with their names. Its owner frees data.
typedef struct {
  MlirOperation op;
  MlirIdentifier name;
} NamedOp;
typedef struct {
  NamedOp *data;
  size_t length, capacity;
} Ops;
Ops listNestedOps(MlirOperation root);

void setNestedLocations(MlirOperation root, MlirLocation location);
void attachDiagnostics(MlirContext context, uintptr_t handle);
MlirOperation createOp(MlirStringRef name, MlirLocation location, intptr_t operandCount, const MlirValue *operands,
                       intptr_t resultCount, const MlirType *results);

#endif
