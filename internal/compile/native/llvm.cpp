#include "native.h"

#include <cstring>
#include <llvm/IR/GlobalValue.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

char *mlirjitParseOptions(int argc, const char *const *argv) {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  return llvm::cl::ParseCommandLineOptions(argc, argv, "", &stream) ? nullptr : strdup(complaint.c_str());
}

void mlirjitMakeImport(LLVMValueRef global) {
  auto *value = llvm::unwrap<llvm::GlobalValue>(global);
  value->setVisibility(llvm::GlobalValue::DefaultVisibility);
  value->setDSOLocal(false);
}

bool mlirjitIsProcessor(LLVMTargetRef target, const char *triple, const char *name) {
  std::unique_ptr<llvm::MCSubtargetInfo> info(
      reinterpret_cast<llvm::Target *>(target)->createMCSubtargetInfo(llvm::Triple(triple), "", ""));
  return info->isCPUStringValid(name);
}

void mlirjitTrapUnreachable(LLVMTargetMachineRef machine) {
  auto &options = reinterpret_cast<llvm::TargetMachine *>(machine)->Options;
  options.TrapUnreachable = options.NoTrapAfterNoreturn = true;
}

char *mlirjitFeatures(LLVMTargetMachineRef machine) {
  std::string names;
  for (const auto &feature :
       reinterpret_cast<llvm::TargetMachine *>(machine)->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    names += names.empty() ? "" : ",";
    names += feature.Key;
  }
  return strdup(names.c_str());
}
