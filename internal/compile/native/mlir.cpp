#include "native.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Parser/Parser.h>

MlirOperation mlirjitParseModule(MlirContext context, MlirStringRef source, MlirStringRef name, bool verify) {
  mlir::ParserConfig config(unwrap(context), verify);
  return wrap(mlir::parseSourceString<mlir::ModuleOp>(unwrap(source), config, unwrap(name)).release().getOperation());
}

bool mlirjitHasEffects(MlirOperation op) { return !mlir::isMemoryEffectFree(unwrap(op)); }
