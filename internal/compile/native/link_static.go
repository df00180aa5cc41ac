//go:build static

package native

// Linked statically, the compiler starts several times faster: the loader has no 250 MB of libraries to relocate. The
// list is every archive but the tests' and the tools'.

// #cgo LDFLAGS: -Wl,--start-group
// #cgo LDFLAGS: -lMLIRCAPIRegisterEverything -lMLIRCAPITarget -lMLIRCAPILinalg -lMLIRCAPILLVM -lMLIRCAPIGPU
// #cgo LDFLAGS: -lMLIRCAPITransformDialectTransforms -lMLIRCAPISparseTensor -lMLIRCAPIInterfaces -lMLIRCAPIIR
// #cgo LDFLAGS: -lMLIRAMDGPUDialect -lMLIRAMDGPUToROCDL -lMLIRAMDGPUTransforms -lMLIRAMDGPUUtils -lMLIRAMXDialect
// #cgo LDFLAGS: -lMLIRAMXTransforms -lMLIRAffineAnalysis -lMLIRAffineDialect -lMLIRAffineToStandard
// #cgo LDFLAGS: -lMLIRAffineTransformOps -lMLIRAffineTransforms -lMLIRAffineUtils -lMLIRAlignmentAttrInterface
// #cgo LDFLAGS: -lMLIRAnalysis -lMLIRArithAndMathToAPFloatUtils -lMLIRArithAttrToLLVMConversion -lMLIRArithDialect
// #cgo LDFLAGS: -lMLIRArithToAMDGPU -lMLIRArithToAPFloat -lMLIRArithToArmSME -lMLIRArithToEmitC -lMLIRArithToLLVM
// #cgo LDFLAGS: -lMLIRArithToSPIRV -lMLIRArithTransforms -lMLIRArithUtils -lMLIRArithValueBoundsOpInterfaceImpl
// #cgo LDFLAGS: -lMLIRArmNeon2dToIntr -lMLIRArmNeonDialect -lMLIRArmNeonToLLVMIRTranslation -lMLIRArmNeonTransforms
// #cgo LDFLAGS: -lMLIRArmNeonVectorTransformOps -lMLIRArmSMEDialect -lMLIRArmSMEToLLVM
// #cgo LDFLAGS: -lMLIRArmSMEToLLVMIRTranslation -lMLIRArmSMEToSCF -lMLIRArmSMETransforms -lMLIRArmSVEDialect
// #cgo LDFLAGS: -lMLIRArmSVEToLLVMIRTranslation -lMLIRArmSVETransforms -lMLIRArmSVEVectorTransformOps
// #cgo LDFLAGS: -lMLIRAsmParser -lMLIRAsyncDialect -lMLIRAsyncToLLVM -lMLIRAsyncTransforms
// #cgo LDFLAGS: -lMLIRBufferizationDialect -lMLIRBufferizationPipelines -lMLIRBufferizationToMemRef
// #cgo LDFLAGS: -lMLIRBufferizationTransformOps -lMLIRBufferizationTransforms -lMLIRBuiltinToLLVMIRTranslation
// #cgo LDFLAGS: -lMLIRBytecodeOpInterface -lMLIRBytecodeReader -lMLIRBytecodeWriter -lMLIRCallInterfaces
// #cgo LDFLAGS: -lMLIRCastInterfaces -lMLIRComplexDialect -lMLIRComplexDivisionConversion -lMLIRComplexToLLVM
// #cgo LDFLAGS: -lMLIRComplexToLibm -lMLIRComplexToROCDLLibraryCalls -lMLIRComplexToSPIRV -lMLIRComplexToStandard
// #cgo LDFLAGS: -lMLIRControlFlowDialect -lMLIRControlFlowInterfaces -lMLIRControlFlowToLLVM -lMLIRControlFlowToSCF
// #cgo LDFLAGS: -lMLIRControlFlowToSPIRV -lMLIRControlFlowTransforms -lMLIRConvertToEmitC
// #cgo LDFLAGS: -lMLIRConvertToLLVMInterface -lMLIRConvertToLLVMPass -lMLIRDLTIDialect -lMLIRDLTITransformOps
// #cgo LDFLAGS: -lMLIRDataLayoutInterfaces -lMLIRDebug -lMLIRDerivedAttributeOpInterface
// #cgo LDFLAGS: -lMLIRDestinationStyleOpInterface -lMLIRDialect -lMLIRDialectUtils -lMLIREmitCDialect
// #cgo LDFLAGS: -lMLIREmitCTransforms -lMLIRExecutionEngineUtils -lMLIRExportSMTLIB
// #cgo LDFLAGS: -lMLIRFromLLVMIRTranslationRegistration -lMLIRFuncAllExtensions -lMLIRFuncDialect
// #cgo LDFLAGS: -lMLIRFuncInlinerExtension -lMLIRFuncShardingExtensions -lMLIRFuncToEmitC -lMLIRFuncToLLVM
// #cgo LDFLAGS: -lMLIRFuncToSPIRV -lMLIRFuncTransformOps -lMLIRFuncTransforms -lMLIRFuncUtils
// #cgo LDFLAGS: -lMLIRFunctionInterfaces -lMLIRGPUDialect -lMLIRGPUPipelines -lMLIRGPUToGPURuntimeTransforms
// #cgo LDFLAGS: -lMLIRGPUToLLVMIRTranslation -lMLIRGPUToLLVMSPV -lMLIRGPUToNVVMTransforms
// #cgo LDFLAGS: -lMLIRGPUToROCDLTransforms -lMLIRGPUToSPIRV -lMLIRGPUTransformOps -lMLIRGPUTransforms
// #cgo LDFLAGS: -lMLIRGPUUtils -lMLIRIR -lMLIRIRDL -lMLIRIndexDialect -lMLIRIndexToLLVM -lMLIRIndexToSPIRV
// #cgo LDFLAGS: -lMLIRIndexingMapOpInterface -lMLIRInferIntRangeCommon -lMLIRInferIntRangeInterface
// #cgo LDFLAGS: -lMLIRInferStridedMetadataInterface -lMLIRInferTypeOpInterface -lMLIRLLVMCommonConversion
// #cgo LDFLAGS: -lMLIRLLVMDialect -lMLIRLLVMIRToLLVMTranslation -lMLIRLLVMIRToNVVMTranslation
// #cgo LDFLAGS: -lMLIRLLVMIRTransforms -lMLIRLLVMToLLVMIRTranslation -lMLIRLinalgDialect -lMLIRLinalgToStandard
// #cgo LDFLAGS: -lMLIRLinalgTransformOps -lMLIRLinalgTransforms -lMLIRLinalgUtils -lMLIRLoopLikeInterface
// #cgo LDFLAGS: -lMLIRMLProgramDialect -lMLIRMLProgramTransforms -lMLIRMPIDialect -lMLIRMPIToLLVM
// #cgo LDFLAGS: -lMLIRMaskableOpInterface -lMLIRMaskingOpInterface -lMLIRMathDialect -lMLIRMathToAPFloat
// #cgo LDFLAGS: -lMLIRMathToEmitC -lMLIRMathToFuncs -lMLIRMathToLLVM -lMLIRMathToLibm -lMLIRMathToROCDL
// #cgo LDFLAGS: -lMLIRMathToSPIRV -lMLIRMathToXeVM -lMLIRMathTransforms -lMLIRMemOpInterfaces -lMLIRMemRefDialect
// #cgo LDFLAGS: -lMLIRMemRefToEmitC -lMLIRMemRefToLLVM -lMLIRMemRefToSPIRV -lMLIRMemRefTransformOps
// #cgo LDFLAGS: -lMLIRMemRefTransforms -lMLIRMemRefUtils -lMLIRMemorySlotInterfaces -lMLIRNVGPUDialect
// #cgo LDFLAGS: -lMLIRNVGPUToNVVM -lMLIRNVGPUTransformOps -lMLIRNVGPUTransforms -lMLIRNVGPUUtils -lMLIRNVVMDialect
// #cgo LDFLAGS: -lMLIRNVVMTarget -lMLIRNVVMToLLVM -lMLIRNVVMToLLVMIRTranslation -lMLIRObservers
// #cgo LDFLAGS: -lMLIROpenACCAnalysis -lMLIROpenACCDialect -lMLIROpenACCMPCommon -lMLIROpenACCToLLVMIRTranslation
// #cgo LDFLAGS: -lMLIROpenACCToSCF -lMLIROpenACCTransforms -lMLIROpenACCUtils -lMLIROpenMPDialect
// #cgo LDFLAGS: -lMLIROpenMPToLLVM -lMLIROpenMPToLLVMIRTranslation -lMLIROpenMPTransforms -lMLIRPDLDialect
// #cgo LDFLAGS: -lMLIRPDLInterpDialect -lMLIRPDLToPDLInterp -lMLIRParallelCombiningOpInterface -lMLIRParser
// #cgo LDFLAGS: -lMLIRPass -lMLIRPresburger -lMLIRPtrDialect -lMLIRPtrMemorySpaceInterfaces -lMLIRPtrToLLVM
// #cgo LDFLAGS: -lMLIRPtrToLLVMIRTranslation -lMLIRQuantDialect -lMLIRQuantTransforms -lMLIRQuantUtils
// #cgo LDFLAGS: -lMLIRROCDLDialect -lMLIRROCDLTarget -lMLIRROCDLToLLVMIRTranslation -lMLIRReconcileUnrealizedCasts
// #cgo LDFLAGS: -lMLIRRegisterAllDialects -lMLIRRegisterAllExtensions -lMLIRRegisterAllPasses -lMLIRRemarkStreamer
// #cgo LDFLAGS: -lMLIRRewrite -lMLIRRewritePDL -lMLIRRuntimeVerifiableOpInterface -lMLIRSCFDialect
// #cgo LDFLAGS: -lMLIRSCFToControlFlow -lMLIRSCFToEmitC -lMLIRSCFToGPU -lMLIRSCFToOpenMP -lMLIRSCFToSPIRV
// #cgo LDFLAGS: -lMLIRSCFTransformOps -lMLIRSCFTransforms -lMLIRSCFUtils -lMLIRSMT -lMLIRSPIRVAttrToLLVMConversion
// #cgo LDFLAGS: -lMLIRSPIRVBinaryUtils -lMLIRSPIRVConversion -lMLIRSPIRVDeserialization -lMLIRSPIRVDialect
// #cgo LDFLAGS: -lMLIRSPIRVImageInterfaces -lMLIRSPIRVModuleCombiner -lMLIRSPIRVSerialization -lMLIRSPIRVTarget
// #cgo LDFLAGS: -lMLIRSPIRVToLLVM -lMLIRSPIRVToLLVMIRTranslation -lMLIRSPIRVTransforms
// #cgo LDFLAGS: -lMLIRSPIRVTranslateRegistration -lMLIRSPIRVUtils -lMLIRShapeDialect -lMLIRShapeOpsTransforms
// #cgo LDFLAGS: -lMLIRShapeToStandard -lMLIRShapedOpInterfaces -lMLIRShardDialect -lMLIRShardToMPI
// #cgo LDFLAGS: -lMLIRShardTransforms -lMLIRShardingInterface -lMLIRSideEffectInterfaces -lMLIRSparseTensorDialect
// #cgo LDFLAGS: -lMLIRSparseTensorPipelines -lMLIRSparseTensorTransformOps -lMLIRSparseTensorTransforms
// #cgo LDFLAGS: -lMLIRSparseTensorUtils -lMLIRSubsetOpInterface -lMLIRSupport -lMLIRTargetCpp -lMLIRTargetIRDLToCpp
// #cgo LDFLAGS: -lMLIRTargetLLVM -lMLIRTargetLLVMIRExport -lMLIRTargetLLVMIRImport -lMLIRTargetLLVMIRTransforms
// #cgo LDFLAGS: -lMLIRTensorAllExtensions -lMLIRTensorDialect -lMLIRTensorInferTypeOpInterfaceImpl
// #cgo LDFLAGS: -lMLIRTensorShardingExtensions -lMLIRTensorTilingInterfaceImpl -lMLIRTensorToLinalg
// #cgo LDFLAGS: -lMLIRTensorToSPIRV -lMLIRTensorTransformOps -lMLIRTensorTransforms -lMLIRTensorUtils
// #cgo LDFLAGS: -lMLIRTilingInterface -lMLIRToLLVMIRTranslationRegistration -lMLIRTosaDialect
// #cgo LDFLAGS: -lMLIRTosaShardingInterfaceImpl -lMLIRTosaToArith -lMLIRTosaToLinalg -lMLIRTosaToMLProgram
// #cgo LDFLAGS: -lMLIRTosaToSCF -lMLIRTosaToTensor -lMLIRTosaTransforms -lMLIRTransformDebugExtension
// #cgo LDFLAGS: -lMLIRTransformDialect -lMLIRTransformDialectIRDLExtension -lMLIRTransformDialectInterfaces
// #cgo LDFLAGS: -lMLIRTransformDialectTransforms -lMLIRTransformDialectUtils -lMLIRTransformLoopExtension
// #cgo LDFLAGS: -lMLIRTransformPDLExtension -lMLIRTransformSMTExtension -lMLIRTransformTuneExtension
// #cgo LDFLAGS: -lMLIRTransformUtils -lMLIRTransforms -lMLIRTranslateLib -lMLIRUBDialect -lMLIRUBToLLVM
// #cgo LDFLAGS: -lMLIRUBToSPIRV -lMLIRVCIXDialect -lMLIRVCIXToLLVMIRTranslation -lMLIRValueBoundsOpInterface
// #cgo LDFLAGS: -lMLIRVectorDialect -lMLIRVectorInterfaces -lMLIRVectorToAMX -lMLIRVectorToArmSME -lMLIRVectorToGPU
// #cgo LDFLAGS: -lMLIRVectorToLLVM -lMLIRVectorToLLVMPass -lMLIRVectorToSCF -lMLIRVectorToSPIRV -lMLIRVectorToXeGPU
// #cgo LDFLAGS: -lMLIRVectorTransformOps -lMLIRVectorTransforms -lMLIRVectorUtils -lMLIRViewLikeInterface
// #cgo LDFLAGS: -lMLIRWasmSSADialect -lMLIRX86VectorDialect -lMLIRX86VectorTransformOps -lMLIRX86VectorTransforms
// #cgo LDFLAGS: -lMLIRX86VectorUtils -lMLIRXeGPUDialect -lMLIRXeGPUToXeVM -lMLIRXeGPUTransformOps
// #cgo LDFLAGS: -lMLIRXeGPUTransforms -lMLIRXeGPUUtils -lMLIRXeVMDialect -lMLIRXeVMTarget -lMLIRXeVMToLLVM
// #cgo LDFLAGS: -lMLIRXeVMToLLVMIRTranslation
// #cgo LDFLAGS: -lLLVMAMDGPUDisassembler -lLLVMAMDGPUAsmParser -lLLVMAMDGPUCodeGen -lLLVMPasses
// #cgo LDFLAGS: -lLLVMCoroutines -lLLVMMIRParser -lLLVMHipStdPar -lLLVMAMDGPUDesc -lLLVMAMDGPUUtils
// #cgo LDFLAGS: -lLLVMAMDGPUInfo -lLLVMNVPTXCodeGen -lLLVMNVPTXDesc -lLLVMNVPTXInfo -lLLVMipo -lLLVMVectorize
// #cgo LDFLAGS: -lLLVMSandboxIR -lLLVMLinker -lLLVMFrontendOpenMP -lLLVMFrontendDirective -lLLVMFrontendAtomic
// #cgo LDFLAGS: -lLLVMFrontendOffloading -lLLVMObjectYAML -lLLVMX86Disassembler -lLLVMX86AsmParser -lLLVMX86CodeGen
// #cgo LDFLAGS: -lLLVMX86Desc -lLLVMX86Info -lLLVMMCDisassembler -lLLVMInstrumentation -lLLVMIRPrinter
// #cgo LDFLAGS: -lLLVMGlobalISel -lLLVMSelectionDAG -lLLVMCFGuard -lLLVMAsmPrinter -lLLVMCodeGen -lLLVMTarget
// #cgo LDFLAGS: -lLLVMScalarOpts -lLLVMInstCombine -lLLVMAggressiveInstCombine -lLLVMObjCARCOpts
// #cgo LDFLAGS: -lLLVMTransformUtils -lLLVMCodeGenTypes -lLLVMCGData -lLLVMBitWriter -lLLVMAnalysis
// #cgo LDFLAGS: -lLLVMProfileData -lLLVMSymbolize -lLLVMDebugInfoBTF -lLLVMDebugInfoPDB -lLLVMDebugInfoMSF
// #cgo LDFLAGS: -lLLVMDebugInfoCodeView -lLLVMDebugInfoGSYM -lLLVMDebugInfoDWARF -lLLVMObject -lLLVMTextAPI
// #cgo LDFLAGS: -lLLVMMCParser -lLLVMIRReader -lLLVMAsmParser -lLLVMMC -lLLVMDebugInfoDWARFLowLevel -lLLVMBitReader
// #cgo LDFLAGS: -lLLVMFrontendHLSL -lLLVMCore -lLLVMRemarks -lLLVMBitstreamReader -lLLVMBinaryFormat
// #cgo LDFLAGS: -lLLVMTargetParser -lLLVMSupport -lLLVMDemangle
// #cgo LDFLAGS: -Wl,--end-group -static-libstdc++ -lz -lzstd -lm
import "C"
