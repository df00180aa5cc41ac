package llvm

// #include <llvm-c/DebugInfo.h>
// #include <llvm-c/Transforms/PassBuilder.h>
// #include "glue.h"
import "C"

// SetOperand replaces the i-th operand of an instruction.
func (v Value) SetOperand(i int, other Value) { C.LLVMSetOperand(v.c, C.uint(i), other.c) }

// Instructions returns all instructions of a function.
func (v Value) Instructions() []Value {
	var all []Value
	for block := C.LLVMGetFirstBasicBlock(v.c); block != nil; block = C.LLVMGetNextBasicBlock(block) {
		for i := C.LLVMGetFirstInstruction(block); i != nil; i = C.LLVMGetNextInstruction(i) {
			all = append(all, Value{i})
		}
	}
	return all
}

// IsAlloca reports whether v reserves stack. Its operand is then the number of elements.
func (v Value) IsAlloca() bool { return C.LLVMIsAAllocaInst(v.c) != nil }

// MoveToEntry makes an instruction the first of its function.
func (v Value) MoveToEntry() {
	first := v.Function().FirstInstruction()
	if first == v {
		return
	}
	b := first.Before()
	defer b.Close()
	C.LLVMInstructionRemoveFromParent(v.c)
	C.LLVMInsertIntoBuilder(b.c, v.c)
}

// Redirect ends the block that holds an instruction with a jump to the block that holds another, in place of the
// terminator that it had.
func (v Value) Redirect(to Value) {
	old := Value{C.LLVMGetBasicBlockTerminator(C.LLVMGetInstructionParent(v.c))}
	b := old.Before()
	defer b.Close()
	C.LLVMBuildBr(b.c, C.LLVMGetInstructionParent(to.c))
	old.Erase()
}

// Scope is a function's entry in the line tables.
type Scope struct{ c C.LLVMMetadataRef }

// Scope returns a function's scope, which may be null.
func (v Value) Scope() Scope { return Scope{C.LLVMGetSubprogram(v.c)} }

// SetScope gives a function a scope that no other function has.
func (v Value) SetScope(s Scope) { C.LLVMSetSubprogram(v.c, s.c) }

// StringAttribute is the value of a function's attribute such as "target-cpu", and is empty if it has none.
func (v Value) StringAttribute(key string) string {
	attribute := C.LLVMGetStringAttributeAtIndex(v.c, functionIndex, chars(key), C.uint(len(key)))
	if attribute == nil {
		return ""
	}
	var length C.uint
	return C.GoStringN(C.LLVMGetStringAttributeValue(attribute, &length), C.int(length))
}

// RunPasses runs on one function a pipeline that the compiler wrote, and that needs no knowledge of the target.
func (v Value) RunPasses(pipeline string) {
	options := C.LLVMCreatePassBuilderOptions()
	defer C.LLVMDisposePassBuilderOptions(options)
	if C.LLVMRunPassesOnFunction(v.c, cString(pipeline), nil, options) != nil {
		panic("generated pipeline does not parse: " + pipeline)
	}
}
