package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/offload"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/compile/tune"
)

// table is the automatic lowering, in order. Each stage looks at the module as the stages before have left it.
func table(u *stage.Unit) []stage.Stage {
	// Tuned kernels check no bounds, and the sparsifier wants its kernels as they were written.
	tuned := u.Options.OptLevel > 0 && !u.Options.CheckBounds && findSchedule(u).IsNull()
	return slices.Concat(
		toLinalg,
		onlyIf(tuned && !hasSparse(u), tune.OnTensors),
		toBuffers,
		offload.AfterBuffers,
		onlyIf(tuned, tune.OnBuffers),
		toLoops,
		onlyIf(tuned, tune.OnMath),
		toBranches,
		offload.BeforeLLVM,
		toLLVM,
	)
}

var toLinalg = []stage.Stage{{
	Name: "schedule", When: stage.Has("transform"),
	Why:    "The source's own transform schedule takes the place of our tuning, and is no part of the program.",
	Passes: "mlirjit-apply-schedule",
}, {
	Name: "memory spaces", When: hasMemorySpaces,
	Why:    "A CPU has one kind of memory.",
	Passes: "mlirjit-drop-memory-spaces",
}, {
	Name: "tosa variables", When: stage.Has("tosa.variable"),
	Why:    "TOSA's variables are globals.",
	Passes: "tosa-to-mlprogram",
}, {
	Name: "tosa", When: stage.Has("tosa"),
	Why: "Each family of TOSA ops has a conversion of its own, and shape constants go only when nothing uses them.",
	Passes: "func.func(tosa-optional-decompositions, tosa-infer-shapes, tosa-make-broadcastable, tosa-to-scf, tosa-to-linalg-named, " +
		"tosa-to-linalg, tosa-to-arith{include-apply-rescale}, tosa-to-tensor), canonicalize",
}, {
	Name: "shapes", When: stage.Has("shape"),
	Why:    "Shape computations are arithmetic on small tensors, and their constraints are assertions.",
	Passes: "func.func(shape-to-shape-lowering), convert-shape-constraints, canonicalize, convert-shape-to-std",
}, {
	Name: "quantisation", When: stage.Has("quant"),
	Why:    "Quantised values are integers with a scale.",
	Passes: "func.func(lower-quant-ops), strip-func-quant-types, canonicalize",
}, {
	Name: "affine loops of tensors", When: func(u *stage.Unit) bool { return u.Has("affine.for", "affine.if", "affine.parallel") && hasTensors(u) },
	Why:    "Bufferization knows scf's loops, but not affine's.",
	Passes: "lower-affine",
}, {
	Name: "masks of tensors", When: func(u *stage.Unit) bool { return u.Has("vector.mask") && hasTensors(u) },
	Why:    "A write inside a mask cannot be bufferized into a copy.",
	Passes: "func.func(lower-vector-mask)",
}, {
	Name: "function values", When: hasTensorFunctionValues,
	Why:    "Bufferization must know each function that a call may reach.",
	Passes: "mlirjit-number-functions",
}, {
	Name: "dead blocks of tensors", When: func(u *stage.Unit) bool { return hasTensorsAndBranches(u) && hasUnreachableBlock(u) },
	Why:    "The next stage refuses a block that nothing branches to.",
	Passes: "canonicalize",
}, {
	Name: "structure branches", When: hasTensorsAndBranches,
	Why:    "Temporary buffers are freed at the end of each turn of a loop, which needs loops to be visible.",
	Passes: "lift-cf-to-scf",
}, {
	Name: "decompose", When: needsDecomposing,
	Why:    "These ops have no form on buffers or as loops, so they are rewritten with ops that do.",
	Passes: "mlirjit-decompose",
}, {
	Name: "globals", When: stage.Has("ml_program.global"),
	Why:    "MLIR bufferizes only globals that are tensors, and lets a store change a value that was loaded before it.",
	Passes: "mlirjit-isolate-globals",
}, {
	Name: "check tensor bounds", When: func(u *stage.Unit) bool { return u.Options.CheckBounds && u.Has("tensor") },
	Why:    "An access is checked while it still has the shape that its author gave it.",
	Passes: "mlirjit-check-bounds",
}, {
	Name: "elementwise", When: hasElementwiseOnTensors,
	Why:    "Arithmetic on whole tensors is linalg in disguise.",
	Passes: "convert-elementwise-to-linalg",
}}

var toBuffers = []stage.Stage{{
	Name: "shared tensors", When: sharesTensors,
	Why:    "Threads must not update one tensor in place.",
	Passes: "mlirjit-share-tensors",
}, {
	Name: "sparsify", When: hasSparse,
	Why:    "Sparse kernels become loops over their storage, and bufferization must analyse sparse and dense tensors together.",
	Passes: "mlirjit-claim-buffers, func.func(linalg-generalize-named-ops), mlirjit-sparsify, sparse-storage-specifier-to-llvm, mlirjit-free-buffers",
}, {
	Name: "padding", When: stage.Has("tensor.pad"),
	Why:    "A fill and a copy are faster than computing each padded element.",
	Passes: "convert-tensor-to-linalg",
}, {
	Name: "bufferize", When: hasTensors,
	Why: "Tensors become buffers, contiguous at calls. We free those that this makes; the program's own are left to it.",
	Passes: "mlirjit-claim-buffers, one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops " +
		"function-boundary-type-conversion=identity-layout-map}, mlirjit-free-buffers",
}, {
	Name: "clones", When: stage.Has("bufferization"),
	Why:    "What is left of the bufferization dialect is allocating, copying and freeing.",
	Passes: "convert-bufferization-to-memref",
}, {
	Name: "layouts", When: hasUnstridedLayout,
	Why:    "A layout that has no strides is folded into the indices of its accesses.",
	Passes: "normalize-memrefs",
}}

var toLoops = []stage.Stage{{
	Name: "forall", When: stage.Has("scf.forall"),
	Why:    "On buffers, a forall is a parallel loop.",
	Passes: "scf-forall-to-parallel",
}, {
	Name: "loops", When: stage.Has("linalg"),
	Why:    "What is left of linalg becomes plain loops.",
	Passes: "convert-linalg-to-loops",
}, {
	Name: "affine loops", When: stage.Has("affine.for", "affine.parallel", "affine.if", "affine.load", "affine.store", "affine.vector_load", "affine.vector_store"),
	Why:    "The stages below know one kind of loop and one kind of access.",
	Passes: "lower-affine",
}, {
	Name: "check buffer bounds", When: func(u *stage.Unit) bool { return u.Options.CheckBounds && u.Has("memref", "vector") },
	Why:    "Every access is now a load, a store or a view.",
	Passes: "mlirjit-check-bounds",
}, {
	Name: "threads", When: stage.Has("scf.parallel"),
	Why:    "Parallel loops with enough work run on the module's threads.",
	Passes: "mlirjit-parallelize",
}, {
	Name: "async", When: stage.Has("async"),
	Why: "Tasks become coroutines over reference-counted tokens, in which a failed assertion is an error value.",
	Passes: "mlirjit-prepare-tasks, async-func-to-async-runtime, async-to-async-runtime, " +
		"async-runtime-ref-counting, canonicalize, convert-async-to-llvm",
}, {
	Name: "realloc", When: stage.Has("memref.realloc"),
	Why:    "Growing a buffer is an allocation, a copy and a free.",
	Passes: "expand-realloc",
}, {
	Name: "expand buffers", When: needsMemRefsExpanded,
	Why:    "MLIR allocates no buffer with strides, and lacks some atomic updates.",
	Passes: "mlirjit-expand-memrefs",
}, {
	Name: "expand vectors", When: needsVectorsExpanded,
	Why:    "MLIR's conversion takes no scan, few accesses of several dimensions, and only contractions that add values of one type.",
	Passes: "mlirjit-expand-vectors",
}, {
	Name: "vector reductions", When: stage.Has("vector.multi_reduction"),
	Why:    "LLVM reduces one dimension at a time.",
	Passes: "func.func(lower-vector-multi-reduction)",
}, {
	Name: "vector masks", When: stage.Has("vector.mask"),
	Why:    "A mask around a transfer becomes the transfer's operand, and one around a reduction picks its lanes.",
	Passes: "mlirjit-unmask-reductions, func.func(lower-vector-mask)",
}, {
	Name: "narrow elements", When: hasUnpackedElements,
	Why:    "A vector packs narrow elements, whereas a buffer gives each whole bytes.",
	Passes: "mlirjit-widen-accesses",
}, {
	Name: "float tests", When: stage.Has(compositeMathOps...),
	Why:    "MLIR converts these ops for some types or for none, and each is a few simpler ones.",
	Passes: "mlirjit-expand-math",
}, {
	Name: "rounding modes", When: func(u *stage.Unit) bool { return anyOp(u, "arith.truncf", hasRoundingMode) },
	Why:    "LLVM rounds to nearest, whatever mode it is given.",
	Passes: "mlirjit-apply-rounding-modes",
}, {
	Name: "narrow floats", When: hasNarrowFloats,
	Why:    "What libm or the processor cannot compute in a narrow float is computed in f32 and rounded once.",
	Passes: "mlirjit-widen-floats",
}, {
	Name: "vector transfers", When: hasWideTransferOrPrint,
	Why:    "Transfers and prints of several dimensions become loops over one.",
	Passes: "mlirjit-simplify-transfers, convert-vector-to-scf",
}, {
	Name: "prints", When: hasOddPrint,
	Why:    "MLIR prints no integer or float wider than 64 bits, and small floats only with the help of libLLVM.",
	Passes: "mlirjit-lower-prints",
}, {
	Name: "complex", When: stage.Has("complex"),
	Why:    "Complex functions become arithmetic and math on their parts.",
	Passes: "convert-complex-to-standard",
}}

var toBranches = []stage.Stage{{
	Name: "integer powers", When: stage.Has("math.ipowi", "math.fpowi"),
	Why:    "LLVM has no integer power, and raises floats only to 32-bit exponents.",
	Passes: "convert-math-to-funcs",
}, {
	Name: "libm", When: stage.Has(libmOps...),
	Why:    "LLVM lacks these functions, or computes them with less precision than libm.",
	Passes: "mlirjit-call-libm",
}, {
	Name: "reshapes", When: stage.Has("memref.reshape"),
	Why:    "A reshape to a known rank is a reinterpretation.",
	Passes: "memref-expand",
}, {
	Name: "views", When: stage.Has("memref.subview", "memref.expand_shape", "memref.collapse_shape", "memref.extract_strided_metadata"),
	Why:    "A view is arithmetic on offsets and strides.",
	Passes: "expand-strided-metadata",
}, {
	Name: "index ops", When: stage.Has("affine.delinearize_index", "affine.linearize_index"),
	Why:    "Linearising an index is arithmetic.",
	Passes: "affine-expand-index-ops",
}, {
	Name: "affine", When: stage.Has("affine"),
	Why:    "Affine maps are arithmetic.",
	Passes: "lower-affine",
}, {
	Name: "arithmetic", When: needsArithExpand,
	Why:    "LLVM has no rounding divisions, no scaled conversions, and no working minimum or maximum of its widest floats.",
	Passes: "mlirjit-expand-arith",
}, {
	Name: "small floats", When: hasSmallFloats,
	Why:    "LLVM holds floats of 8 bits and fewer as integers, so converting them is code of our own.",
	Passes: "mlirjit-convert-small-floats",
}, {
	Name: "assertions", When: stage.Has("cf.assert"),
	Why:    "A failed assertion is a trap that the engine reports with its place.",
	Passes: "mlirjit-lower-asserts",
}, {
	Name: "stack", When: stage.Has("scf.for", "scf.while", "scf.parallel", "omp.loop_nest", "memref.alloca_scope", "cf.br", "cf.cond_br"),
	Why:    "Stack that is taken in a loop must not pile up.",
	Passes: "mlirjit-bound-stack",
}, {
	Name: "branches", When: stage.Has("scf"),
	Why:    "Structured control flow becomes branches.",
	Passes: "convert-scf-to-cf",
}}

var toLLVM = []stage.Stage{{
	Name: "dead blocks", When: hasUnreachableBlock,
	Why:    "Conversions skip a block that nothing branches to.",
	Passes: "canonicalize",
}, {
	Name: "declarations", When: declaresRuntimeFunction,
	Why:    "The conversions below declare malloc, the printers and their kin again unless they find them as llvm.func.",
	Passes: "convert-func-to-llvm",
}, {
	Name: "vectors", When: func(u *stage.Unit) bool { return u.Has("vector") && !u.Has("x86vector", "amx") },
	Why:    "Vector ops are broken down until LLVM has each.",
	Passes: "convert-vector-to-llvm",
}, {
	Name: "x86 vectors", When: stage.Has("x86vector", "amx"),
	Why:    "Vector ops are broken down until LLVM has each, and x86 ops become its intrinsics.",
	Passes: "convert-vector-to-llvm{enable-x86vector enable-amx}",
}, {
	Name: "llvm", When: func(u *stage.Unit) bool { return len(leftovers(u)) > 0 },
	Why:    "All that is left has a direct form in the llvm dialect.",
	Passes: "convert-to-llvm, reconcile-unrealized-casts",
}}

// ourPasses are this package's passes, by their names in a pipeline.
var ourPasses = map[string]stage.Pass{
	"mlirjit-apply-rounding-modes": applyRoundingModes,
	"mlirjit-apply-schedule":       applySchedule,
	"mlirjit-bound-stack":          boundStack,
	"mlirjit-call-libm":            callLibm,
	"mlirjit-check-bounds":         checkBounds,
	"mlirjit-claim-buffers":        claimBuffers,
	"mlirjit-convert-small-floats": convertSmallFloats,
	"mlirjit-decompose":            decompose,
	"mlirjit-drop-memory-spaces":   dropMemorySpaces,
	"mlirjit-expand-arith":         expandArith,
	"mlirjit-expand-math":          expandMath,
	"mlirjit-expand-memrefs":       expandMemRefs,
	"mlirjit-expand-vectors":       expandVectors,
	"mlirjit-free-buffers":         freeBuffers,
	"mlirjit-isolate-globals":      isolateGlobals,
	"mlirjit-lower-asserts":        lowerAsserts,
	"mlirjit-lower-prints":         lowerPrints,
	"mlirjit-number-functions":     numberFunctions,
	"mlirjit-parallelize":          parallelize,
	"mlirjit-prepare-tasks":        prepareTasks,
	"mlirjit-share-tensors":        shareTensors,
	"mlirjit-simplify-transfers":   simplifyTransfers,
	"mlirjit-sparsify":             func(u *stage.Unit) error { return u.Module.Sparsify() },
	"mlirjit-unmask-reductions":    unmaskReductions,
	"mlirjit-widen-accesses":       widenAccesses,
	"mlirjit-widen-floats":         widenFloats,
}

func onlyIf(condition bool, stages []stage.Stage) []stage.Stage {
	if !condition {
		return nil
	}
	return stages
}
