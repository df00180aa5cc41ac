#include "native.h"

#include <mlir/CAPI/IR.h>
#include <mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h>
#include <mlir/Dialect/SparseTensor/Transforms/Passes.h>
#include <mlir/Pass/PassManager.h>

bool mlirjitSparsify(MlirOperation module) {
  auto bufferization = mlir::getBufferizationOptionsForSparsification(/*analysisOnly=*/false);
  bufferization.allowReturnAllocsFromLoops = true;
  const auto strategy = mlir::SparseParallelizationStrategy::kNone;
  const auto emit = mlir::SparseEmitStrategy::kFunctional;
  mlir::PassManager manager(unwrap(module)->getContext());
  manager.enableVerifier(false);
  manager.addPass(mlir::createSparsificationAndBufferizationPass(
      bufferization, mlir::SparsificationOptions(strategy, emit, /*enableRT=*/false), /*createSparseDeallocs=*/true,
      /*enableRuntimeLibrary=*/false, /*enableBufferInitialization=*/false, /*vectorLength=*/0,
      /*enableVLAVectorization=*/false, /*enableSIMDIndex32=*/false, /*enableGPULibgen=*/false, emit, strategy));
  return succeeded(manager.run(unwrap(module)));
}
