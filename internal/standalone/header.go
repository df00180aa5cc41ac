package standalone

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

const wrapperPrefix = "_mlir_ciface_"

type header struct {
	types, functions strings.Builder
	defined          map[string]bool
}

// writeHeader declares each public function that C can call: by its own name if it takes and returns only numbers and
// pointers, and through MLIR's wrapper, which passes buffers and several results by pointer.
func writeHeader(library string, functions []artifact.Function, s symbols) []byte {
	h := &header{defined: map[string]bool{}}
	for _, f := range functions {
		if !f.Private && (s[f.Name] || s[wrapperPrefix+f.Name]) {
			h.declare(f, s[f.Name], s[wrapperPrefix+f.Name])
		}
	}
	return fmt.Appendf(nil, `// The interface of %+q, written by mlirjit.
//
// A buffer's element (i, j) is data[offset + i * strides[0] + j * strides[1]]. An argument is borrowed for the call. To
// free a result, free its allocated pointer, unless that is an argument's or MLIRJIT_STATIC_BUFFER.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MLIRJIT_STATIC_BUFFER ((void *)%#x)
%s%s
#ifdef __cplusplus
}
#endif
`, library, int64(artifact.StaticBuffer), &h.types, &h.functions)
}

func (h *header) declare(f artifact.Function, direct, wrapped bool) {
	all := slices.Concat(f.Params, f.Results)
	if !isIdentifier(f.Name) || slices.ContainsFunc(all, func(t artifact.Type) bool { return !hasCType(t) }) {
		fmt.Fprintf(&h.functions, "\n// C cannot declare %+q.\n", fmt.Sprint(f.Name, f.Signature))
		return
	}
	fmt.Fprintf(&h.functions, "\n// %s%s\n", f.Name, f.Signature)
	var params []string
	for i, t := range f.Params {
		switch {
		case t.IsBuffer():
			params = append(params, fmt.Sprintf("const %s *arg%d", h.typeName(t), i))
		case t.Elem.Class == artifact.Complex:
			// LLVM passes the parts as two arguments, where C packs those of a small one into a register.
			part := cScalar(artifact.Scalar{Class: artifact.Float, Bits: t.Elem.Bits / 2})
			params = append(params, fmt.Sprintf("%[1]s arg%[2]d_real, %[1]s arg%[2]d_imag", part, i))
		default:
			params = append(params, fmt.Sprintf("%s arg%d", h.typeName(t), i))
		}
	}
	result, inMemory := "void", false
	switch len(f.Results) {
	case 0:
	case 1:
		result, inMemory = h.typeName(f.Results[0]), f.Results[0].IsBuffer() || f.Results[0].Elem.Class == artifact.Complex
	default:
		result, inMemory = f.Name+"_results", true
		fields := ""
		for i, t := range f.Results {
			fields += fmt.Sprintf("  %s result%d;\n", h.typeName(t), i)
		}
		fmt.Fprintf(&h.functions, "typedef struct {\n%s} %s;\n", fields, result)
	}
	if direct && !inMemory && !slices.ContainsFunc(all, artifact.Type.IsBuffer) && !isReserved(f.Name) {
		h.prototype(result, f.Name, params)
	}
	if wrapped && inMemory {
		h.prototype("void", wrapperPrefix+f.Name, append([]string{result + " *result"}, params...))
	} else if wrapped {
		h.prototype(result, wrapperPrefix+f.Name, params)
	}
}

func (h *header) prototype(result, name string, params []string) {
	if len(params) == 0 {
		params = []string{"void"}
	}
	fmt.Fprintf(&h.functions, "%s %s(%s);\n", result, name, strings.Join(params, ", "))
}

// typeName returns C's name for a type, which it first defines if that is needed.
func (h *header) typeName(t artifact.Type) string {
	elem, label := cScalar(t.Elem), strings.NewReplacer("!llvm.", "", "<", "_", ">", "").Replace(t.Elem.String())
	if t.Elem.Class == artifact.Complex && !t.Unranked {
		elem = h.define("mlirjit_"+label, elem+" real, imag;")
	}
	switch rank := len(t.Shape); {
	case t.Unranked:
		return h.define("mlirjit_memref_unranked", "int64_t rank;", "void *descriptor;")
	case !t.IsBuffer():
		return elem
	case rank == 0:
		return h.define("mlirjit_memref_0d_"+label, elem+" *allocated;", elem+" *data;", "int64_t offset;")
	default:
		return h.define(fmt.Sprintf("mlirjit_memref_%dd_%s", rank, label), elem+" *allocated;", elem+" *data;", "int64_t offset;",
			fmt.Sprintf("int64_t sizes[%[1]d], strides[%[1]d];", rank))
	}
}

// define guards each structure, since the header of another library may have it too.
func (h *header) define(name string, fields ...string) string {
	if !h.defined[name] {
		h.defined[name] = true
		fmt.Fprintf(&h.types, "\n#ifndef %[1]s\n#define %[1]s\ntypedef struct {\n  %[2]s\n} %[3]s;\n#endif\n",
			strings.ToUpper(name), strings.Join(fields, "\n  "), name)
	}
	return name
}

func hasCType(t artifact.Type) bool {
	// C compilers do not agree with LLVM, or with each other, on how a bf16 is passed. In a buffer it is only bits.
	return t.Kind != artifact.Opaque && cScalar(t.Elem) != "" && (t.IsBuffer() || t.Elem.Class != artifact.BFloat)
}

// cScalar is C's type for a number, or for each part of a complex one, and is empty if there is none.
func cScalar(s artifact.Scalar) string {
	switch {
	case s.Class == artifact.Pointer:
		return "void *"
	case s.Class == artifact.Float:
		return map[int]string{16: "_Float16", 32: "float", 64: "double"}[s.Bits]
	case s.Class == artifact.Complex:
		return map[int]string{64: "float", 128: "double"}[s.Bits]
	case s.Class == artifact.BFloat:
		return "uint16_t"
	case s.Bits == 1:
		return "bool"
	case !slices.Contains([]int{8, 16, 32, 64}, s.Bits):
		return ""
	case s.Class == artifact.Unsigned:
		return fmt.Sprintf("uint%d_t", s.Bits)
	}
	return fmt.Sprintf("int%d_t", s.Bits)
}

func isIdentifier(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == ""
}

// isReserved reports whether C or C++ has its own use for a name, so that only the wrapper can be declared.
func isReserved(name string) bool {
	return slices.Contains(strings.Fields(`main alignas alignof and asm auto bitand bitor bool break case catch char class
		compl concept const constexpr continue decltype default delete do double else enum explicit export extern false
		float for friend goto if inline int linux long mutable namespace new noexcept not nullptr operator or private
		protected public register requires restrict return short signed sizeof static struct switch template this throw
		true try typedef typeid typename typeof union unix unsigned using virtual void volatile while xor`), name)
}
