package llvm

// #include "glue.h"
import "C"

// Value is a function, a global, a constant, an argument or an instruction.
type Value struct{ c C.LLVMValueRef }

// IsNull reports whether v is no value.
func (v Value) IsNull() bool { return v.c == nil }

// Type is the value's type, which for a function or a global is a pointer.
func (v Value) Type() Type { return Type{C.LLVMTypeOf(v.c)} }

// Name is the value's name.
func (v Value) Name() string {
	var length C.size_t
	return C.GoStringN(C.LLVMGetValueName2(v.c, &length), C.int(length))
}

// SetName renames v.
func (v Value) SetName(name string) { C.LLVMSetValueName2(v.c, chars(name), C.size_t(len(name))) }

// Operands returns the operands of an instruction or a constant. A call's last is its callee.
func (v Value) Operands() []Value {
	operands := make([]Value, C.LLVMGetNumOperands(v.c))
	for i := range operands {
		operands[i] = Value{C.LLVMGetOperand(v.c, C.uint(i))}
	}
	return operands
}

// Users returns what has v as an operand, once for each use.
func (v Value) Users() []Value {
	var users []Value
	for use := C.LLVMGetFirstUse(v.c); use != nil; use = C.LLVMGetNextUse(use) {
		users = append(users, Value{C.LLVMGetUser(use)})
	}
	return users
}

// ReplaceWith makes every use of v a use of other.
func (v Value) ReplaceWith(other Value) { C.LLVMReplaceAllUsesWith(v.c, other.c) }

// IsInstruction reports whether v is an instruction.
func (v Value) IsInstruction() bool { return C.LLVMIsAInstruction(v.c) != nil }

// IsFunction reports whether v is a function.
func (v Value) IsFunction() bool { return C.LLVMIsAFunction(v.c) != nil }

// IsGlobal reports whether v is a function, a global variable or an alias.
func (v Value) IsGlobal() bool { return C.LLVMIsAGlobalValue(v.c) != nil }

// Callee is what a call or an invoke calls, and null for any other value.
func (v Value) Callee() Value {
	if C.LLVMIsACallInst(v.c) == nil && C.LLVMIsAInvokeInst(v.c) == nil {
		return Value{}
	}
	return Value{C.LLVMGetCalledValue(v.c)}
}

// Int returns the value of an integer constant.
func (v Value) Int() (int64, bool) {
	if C.LLVMIsAConstantInt(v.c) == nil {
		return 0, false
	}
	return int64(C.LLVMConstIntGetSExtValue(v.c)), true
}

// Element returns a field or an element of a constant, or null if it has none at i.
func (v Value) Element(i int) Value { return Value{C.LLVMGetAggregateElement(v.c, C.uint(i))} }

// Erase deletes an instruction, a function or a global variable that has no uses.
func (v Value) Erase() {
	switch {
	case v.IsInstruction():
		C.LLVMInstructionEraseFromParent(v.c)
	case v.IsFunction():
		C.LLVMDeleteFunction(v.c)
	default:
		C.LLVMDeleteGlobal(v.c)
	}
}

// Linkage says who sees a function or a global.
type Linkage C.LLVMLinkage

// The linkages that the compiler tells apart.
const (
	External     Linkage = C.LLVMExternalLinkage
	ExternalWeak Linkage = C.LLVMExternalWeakLinkage
	Internal     Linkage = C.LLVMInternalLinkage
	Private      Linkage = C.LLVMPrivateLinkage
)

// Linkage is a function's or a global's linkage.
func (v Value) Linkage() Linkage { return Linkage(C.LLVMGetLinkage(v.c)) }

// SetLinkage sets a function's or a global's linkage.
func (v Value) SetLinkage(l Linkage) { C.LLVMSetLinkage(v.c, C.LLVMLinkage(l)) }

// Hide keeps a function or a global out of the dynamic symbol table.
func (v Value) Hide() { C.LLVMSetVisibility(v.c, C.LLVMHiddenVisibility) }

// Protect makes the module's own references to a function or a global direct, and still exports it.
func (v Value) Protect() { C.LLVMSetVisibility(v.c, C.LLVMProtectedVisibility) }

// MakeImport makes code reach a declaration through a slot that is filled when the module is loaded.
func (v Value) MakeImport() { C.mlirjitMakeImport(v.c) }

// IsDeclaration reports whether a function or a global is defined elsewhere.
func (v Value) IsDeclaration() bool { return C.LLVMIsDeclaration(v.c) != 0 }

// ValueType is a function's signature, or the type that a global holds.
func (v Value) ValueType() Type { return Type{C.LLVMGlobalGetValueType(v.c)} }

// Initializer is a global's initial value, or null.
func (v Value) Initializer() Value { return Value{C.LLVMGetInitializer(v.c)} }

// SetInitializer defines a global.
func (v Value) SetInitializer(initial Value) { C.LLVMSetInitializer(v.c, initial.c) }

// IsThreadLocal reports whether each thread has its own copy of a global.
func (v Value) IsThreadLocal() bool { return C.LLVMIsThreadLocal(v.c) != 0 }

// Params returns a function's arguments.
func (v Value) Params() []Value {
	params := make([]Value, C.LLVMCountParams(v.c))
	C.LLVMGetParams(v.c, valueArray(params))
	return params
}

// Function is the function that holds an instruction.
func (v Value) Function() Value {
	return Value{C.LLVMGetBasicBlockParent(C.LLVMGetInstructionParent(v.c))}
}

// FirstInstruction is where a defined function starts.
func (v Value) FirstInstruction() Value {
	return Value{C.LLVMGetFirstInstruction(C.LLVMGetEntryBasicBlock(v.c))}
}

func attributeKind(name string) C.uint {
	return C.LLVMGetEnumAttributeKindForName(chars(name), C.size_t(len(name)))
}

const functionIndex = C.LLVMAttributeIndex(1<<32 - 1)

// AddAttribute gives a function an attribute such as "noinline". Most take the value 0.
func (v Value) AddAttribute(name string, value uint64) {
	attribute := C.LLVMCreateEnumAttribute(C.LLVMGetValueContext(v.c), attributeKind(name), C.uint64_t(value))
	C.LLVMAddAttributeAtIndex(v.c, functionIndex, attribute)
}

// RemoveAttribute undoes AddAttribute.
func (v Value) RemoveAttribute(name string) {
	C.LLVMRemoveEnumAttributeAtIndex(v.c, functionIndex, attributeKind(name))
}

// HasAttribute reports whether a function has an attribute such as "noinline".
func (v Value) HasAttribute(name string) bool {
	return C.LLVMGetEnumAttributeAtIndex(v.c, functionIndex, attributeKind(name)) != nil
}

// AddStringAttribute gives a function an attribute such as "target-cpu".
func (v Value) AddStringAttribute(key, value string) {
	attribute := C.LLVMCreateStringAttribute(C.LLVMGetValueContext(v.c), chars(key), C.uint(len(key)), chars(value), C.uint(len(value)))
	C.LLVMAddAttributeAtIndex(v.c, functionIndex, attribute)
}

// CopyConvention gives v, a function or a call, the calling convention and the parameter attributes of a function.
func (v Value) CopyConvention(from Value) {
	isCall := v.IsInstruction()
	if isCall {
		C.LLVMSetInstructionCallConv(v.c, C.LLVMGetFunctionCallConv(from.c))
	} else {
		C.LLVMSetFunctionCallConv(v.c, C.LLVMGetFunctionCallConv(from.c))
	}
	for index := range C.LLVMCountParams(from.c) + 1 {
		attributes := make([]C.LLVMAttributeRef, C.LLVMGetAttributeCountAtIndex(from.c, index)+1)
		C.LLVMGetAttributesAtIndex(from.c, index, &attributes[0])
		for _, attribute := range attributes[:len(attributes)-1] {
			if isCall {
				C.LLVMAddCallSiteAttribute(v.c, index, attribute)
			} else {
				C.LLVMAddAttributeAtIndex(v.c, index, attribute)
			}
		}
	}
}
