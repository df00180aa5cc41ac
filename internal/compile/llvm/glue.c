// Passes LLVM's diagnostics and fatal errors to Go.
#include "glue.h"

#include <llvm-c/ErrorHandling.h>

#include "_cgo_export.h"

static void onDiagnostic(LLVMDiagnosticInfoRef info, void *unused) {
  LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(info);
  if (severity == LLVMDSError || severity == LLVMDSWarning)
    mlirjitLLVMDiagnostic(LLVMGetDiagInfoDescription(info), severity == LLVMDSError);
}

void attachLLVMDiagnostics(LLVMContextRef context) { LLVMContextSetDiagnosticHandler(context, onDiagnostic, NULL); }

static void onFatalError(const char *reason) { mlirjitLLVMFatalError((char *)reason); }

void attachFatalErrors(void) { LLVMInstallFatalErrorHandler(onFatalError); }
