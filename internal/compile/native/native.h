#ifndef MLIRJIT_COMPILE_NATIVE_H
#define MLIRJIT_COMPILE_NATIVE_H

#include <llvm-c/TargetMachine.h>
#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Parses text or bytecode, which a NUL must follow, into a module. The C API can neither name the source nor leave out
// the verifier.
MlirOperation mlirjitParseModule(MlirContext context, MlirStringRef source, MlirStringRef name, bool verify);

// Reports whether op may have an effect besides its results.
bool mlirjitHasEffects(MlirOperation op);

// Runs the heart of the sparsifier on module. As a pass in a pipeline's text it cannot be told to free sparse storage.
bool mlirjitSparsify(MlirOperation module);

// Applies LLVM's own command-line options. Returns NULL, or LLVM's complaint for the caller to free.
char *mlirjitParseOptions(int argc, const char *const *argv);

// Makes code reach a declared function or global through the GOT, whatever the source said of where it lies.
void mlirjitMakeImport(LLVMValueRef global);

// Reports whether target knows the processor.
bool mlirjitIsProcessor(LLVMTargetRef target, const char *triple, const char *name);

// Makes code that reaches `unreachable` fault, where it would run on into the next function.
void mlirjitTrapUnreachable(LLVMTargetMachineRef machine);

// Returns every feature that machine has, separated by commas, for the caller to free.
char *mlirjitFeatures(LLVMTargetMachineRef machine);

#ifdef __cplusplus
}
#endif

#endif
