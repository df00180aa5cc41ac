package offload

import (
	"fmt"
	"strings"
)

// register makes a standalone library register its images with the vendor's runtime, as clang's output does. The
// destructor goes through atexit and never into the table: at exit, the runtime may be gone before that table runs.
// A kernel's key is its descriptor.
func (a *addition) register(p *plan) {
	magic, imageSection, alignment, wrapperSection, wrap := 0x466243B1, ".nv_fatbin", 8, ".nvFatBinSegment", fatbin
	if p.Device == "hip" {
		magic, imageSection, alignment, wrapperSection, wrap = 0x48495046, ".hip_fatbin", bundleAlignment, ".hipFatBinSegment", bundle
	}
	var constructor, destructor string
	for i, image := range p.Images {
		fmt.Fprintf(a, `%[1]s = private constant %[2]s, section %[3]q, align %[4]d
			@mlirjit.gpu.wrapper.%[5]d = internal constant {i32, i32, ptr, ptr} {i32 %[6]d, i32 1, ptr %[1]s, ptr null}, section %[7]q, align 8
			@mlirjit.gpu.handle.%[5]d = internal global ptr null
			`, symbol(imageName(i)), bytesText(string(wrap(image.Code, p.Chip))), imageSection, alignment, i, magic, wrapperSection)
		constructor += fmt.Sprintf(`%%handle%[1]d = call ptr @__%[2]sRegisterFatBinary(ptr @mlirjit.gpu.wrapper.%[1]d)
			store ptr %%handle%[1]d, ptr @mlirjit.gpu.handle.%[1]d
			`, i, p.Device)
		for j, k := range p.Kernels {
			if k.Image == i {
				constructor += fmt.Sprintf("call i32 @__%sRegisterFunction(ptr %%handle%d, ptr %s, ptr %s, ptr %[4]s, i32 -1%s)\n",
					p.Device, i, descriptorName(j), kernelNameName(j), strings.Repeat(", ptr null", 5))
			}
		}
		if p.Device == "cuda" {
			constructor += fmt.Sprintf("call void @__cudaRegisterFatBinaryEnd(ptr %%handle%d)\n", i)
		}
		destructor = fmt.Sprintf(`%%handle%[1]d = load ptr, ptr @mlirjit.gpu.handle.%[1]d
			call void @__%[2]sUnregisterFatBinary(ptr %%handle%[1]d)
			`, i, p.Device) + destructor
	}
	// The constructor comes before the module's own, which may launch kernels.
	fmt.Fprintf(a, `
		declare ptr @__%[1]sRegisterFatBinary(ptr)
		declare i32 @__%[1]sRegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)
		declare void @__cudaRegisterFatBinaryEnd(ptr)
		declare void @__%[1]sUnregisterFatBinary(ptr)
		declare i32 @atexit(ptr)
		declare void %[2]s()

		define internal void @__%[1]s_module_ctor() {
			%[3]s
			call i32 @atexit(ptr @__%[1]s_module_dtor)
			ret void
		}

		define internal void @__%[1]s_module_dtor() {
			call void %[2]s()
			%[4]s
			ret void
		}

		@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 0, ptr @__%[1]s_module_ctor, ptr null}]
		`, p.Device, symbol(enginePrefix+"stop"), constructor, destructor)
}
