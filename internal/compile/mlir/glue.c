// The callbacks that MLIR's C API needs, kept in C because a call back into Go for each op or word is slow.
#include "glue.h"

#include <string.h>

#include "_cgo_export.h"

static void *grown(void *data, size_t *capacity, size_t needed, size_t size) {
  if (needed <= *capacity) return data;
  *capacity = 2 * needed + 64;
  data = realloc(data, *capacity * size);
  if (!data) abort();
  return data;
}

void appendText(MlirStringRef piece, void *opaque) {
  Text *text = opaque;
  if (!piece.length) return;
  text->data = grown(text->data, &text->capacity, text->length + piece.length, 1);
  memcpy(text->data + text->length, piece.data, piece.length);
  text->length += piece.length;
}

static MlirWalkResult appendOp(MlirOperation op, void *opaque) {
  Ops *ops = opaque;
  ops->data = grown(ops->data, &ops->capacity, ops->length + 1, sizeof *ops->data);
  ops->data[ops->length++] = (NamedOp){op, mlirOperationGetName(op)};
  return MlirWalkResultAdvance;
}

Ops listNestedOps(MlirOperation root) {
  Ops ops = {0};
  mlirOperationWalk(root, appendOp, &ops, MlirWalkPreOrder);
  return ops;
}

static MlirWalkResult setLocation(MlirOperation op, void *opaque) {
  MlirLocation location = *(MlirLocation *)opaque;
  mlirOperationSetLocation(op, location);
  for (intptr_t i = 0; i < mlirOperationGetNumRegions(op); i++) {
    MlirBlock block = mlirRegionGetFirstBlock(mlirOperationGetRegion(op, i));
    for (; block.ptr; block = mlirBlockGetNextInRegion(block))
      for (intptr_t j = 0; j < mlirBlockGetNumArguments(block); j++)
        mlirBlockArgumentSetLocation(mlirBlockGetArgument(block, j), location);
  }
  return MlirWalkResultAdvance;
}

void setNestedLocations(MlirOperation root, MlirLocation location) {
  mlirOperationWalk(root, setLocation, &location, MlirWalkPreOrder);
}

static MlirLogicalResult onDiagnostic(MlirDiagnostic diagnostic, void *handle) {
  mlirjitDiagnostic(diagnostic, (uintptr_t)handle);
  return mlirLogicalResultSuccess();
}

void attachDiagnostics(MlirContext context, uintptr_t handle) {
  mlirContextAttachDiagnosticHandler(context, onDiagnostic, (void *)handle, NULL);
}

MlirOperation createOp(MlirStringRef name, MlirLocation location, intptr_t operandCount, const MlirValue *operands,
                       intptr_t resultCount, const MlirType *results) {
  MlirOperationState state = mlirOperationStateGet(name, location);
  mlirOperationStateAddOperands(&state, operandCount, operands);
  mlirOperationStateAddResults(&state, resultCount, results);
  return mlirOperationCreate(&state);
}
