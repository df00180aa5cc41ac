#ifndef MLIRJIT_COMPILE_LLVM_GLUE_H
#define MLIRJIT_COMPILE_LLVM_GLUE_H

#include <stdlib.h>

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#include "../native/native.h"

void attachLLVMDiagnostics(LLVMContextRef context);
void attachFatalErrors(void);

#endif
