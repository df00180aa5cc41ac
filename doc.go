// Package mlirjit compiles MLIR to native code, calls it from Go, and takes all of it down again.
//
// There are three steps. [Compile] turns source into a [Program], which is plain data. [Program.Load] maps it with its
// shared libraries and gives a [Module]. [Module.Close] runs the module's destructors and unloads it.
//
//	prog, err := mlirjit.Compile(ctx, source, nil)
//	mod, err := prog.Load(nil)
//	defer mod.Close()
//
//	add, err := mlirjit.Func[func(a, b int32) (int32, error)](mod, "add")
//	sum, err := add(2, 3)
//
// The compiler is a process of its own, mlirjit-compiler, and its output is cached. This package links no LLVM, so a
// Program that was saved with [Program.WriteTo] or `mlirjit build` runs on a machine that has none.
//
// # Calls
//
// [Func] gives a Go function. [Module.Bind] is the fast form, which reads and writes variables and allocates nothing.
// [Module.Call] is for types that are known only at run time. All three check Go's types against the MLIR signature, and
// convert nothing, except that Call takes an int for any integer that holds it:
//
//	MLIR                     Go
//	i1                       bool
//	i8, i16, i32, i64        the intN or uintN of that width; for i64 also int and uint
//	si8 ... ui64             the same, with that signedness
//	other widths up to 64    the next wider integer; a scalar that does not fit is an error
//	index                    int, or any other 64-bit integer
//	f16, bf16                Float16, BFloat16
//	f32, f64                 float32, float64
//	complex<f32>, <f64>      complex64, complex128
//	!llvm.ptr                unsafe.Pointer, uintptr, or a pointer to the types above or arrays and structs of them
//	memref, tensor           MemRef[T], with T one of the types above
//
// # Buffers
//
// [View] and [StridedView] make a [MemRef] over a slice, with no copy. Its rank, its static sizes and its layout are
// checked before native code runs. An argument is borrowed for one call: the module may write to a memref, and never
// writes to a tensor. A result is a row-major copy in Go's memory, which needs no freeing and outlives the module.
//
// # Host functions
//
// A function that the source only declares may be defined in Go, through [LoadOptions.Funcs].
//
// # Failures
//
// A failed cf.assert, or a call of abort or exit, comes back as a [*TrapError] or an [*ExitError]. The module then
// refuses calls, and can still be closed. Any use after Close is [ErrClosed].
//
// A module is native code with the rights of its process. Nothing here contains a wild pointer, or a trap that happens
// under a library's frame or in OpenMP: those end the process.
//
// # Concurrency
//
// Programs, Modules and Compilers are safe for concurrent use, and so are the functions that Func returns. Close waits
// for the calls that are running. Two Modules of one Program share no state, apart from that of their libraries.
package mlirjit
