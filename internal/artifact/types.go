package artifact

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Class is a family of scalar types.
type Class string

// The scalar classes. Signless integers print as signed.
const (
	Signless Class = "i"
	Signed   Class = "si"
	Unsigned Class = "ui"
	Index    Class = "index"
	Float    Class = "f"
	BFloat   Class = "bf"
	Complex  Class = "complex"
	Pointer  Class = "ptr"
)

// Scalar is a number or a pointer. A complex number's Bits count both of its parts.
type Scalar struct {
	Class Class `json:"class"`
	Bits  int   `json:"bits"`
}

// IsInteger reports whether s is an integer of any signedness, or an index.
func (s Scalar) IsInteger() bool {
	return s.Class == Signless || s.Class == Signed || s.Class == Unsigned || s.Class == Index
}

// Size is the distance in bytes between neighbours in a buffer: a power of two, so one byte for i1 and i4.
func (s Scalar) Size() int {
	size := 1
	for size*8 < s.Bits {
		size *= 2
	}
	return size
}

// String spells s as MLIR does.
func (s Scalar) String() string {
	switch s.Class {
	case Index:
		return "index"
	case Pointer:
		return "!llvm.ptr"
	case Complex:
		return fmt.Sprintf("complex<f%d>", s.Bits/2)
	default:
		return string(s.Class) + strconv.Itoa(s.Bits)
	}
}

// Kind says what holds a Type's elements.
type Kind string

// The kinds of type. No value of an Opaque type can cross a call from or to the host.
const (
	ScalarKind Kind = "scalar"
	MemRef     Kind = "memref"
	Tensor     Kind = "tensor"
	Opaque     Kind = "opaque"
)

// Dynamic stands for a size, stride or offset that only the value knows.
const Dynamic = math.MinInt64

// Type is the MLIR type of an argument or a result, as the source spells it before lowering.
type Type struct {
	Kind     Kind    `json:"kind"`
	Elem     Scalar  `json:"elem,omitzero"`
	Shape    []int64 `json:"shape,omitempty"`
	Unranked bool    `json:"unranked,omitempty"`
	// Layout is nil for tensors and for memrefs with the identity layout: row-major, no gaps, offset 0.
	Layout *Layout `json:"layout,omitempty"`
	// Text is the spelling of an Opaque type.
	Text string `json:"text,omitempty"`
}

// Layout is a memref's strided layout, in elements.
type Layout struct {
	Strides []int64 `json:"strides"`
	Offset  int64   `json:"offset"`
}

// IsBuffer reports whether t is a memref or a tensor.
func (t Type) IsBuffer() bool { return t.Kind == MemRef || t.Kind == Tensor }

// String spells t as MLIR does.
func (t Type) String() string {
	switch {
	case t.Kind == Opaque:
		return t.Text
	case !t.IsBuffer():
		return t.Elem.String()
	case t.Unranked:
		return fmt.Sprintf("%s<*x%s>", t.Kind, t.Elem)
	}
	body := strings.Join(append(extents(t.Shape...), t.Elem.String()), "x")
	if t.Layout != nil {
		body += ", " + t.Layout.String()
	}
	return fmt.Sprintf("%s<%s>", t.Kind, body)
}

// String spells l as MLIR does.
func (l Layout) String() string {
	strides := "[" + strings.Join(extents(l.Strides...), ", ") + "]"
	if l.Offset == 0 {
		return "strided<" + strides + ">"
	}
	return fmt.Sprintf("strided<%s, offset: %s>", strides, extents(l.Offset)[0])
}

func extents(values ...int64) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = "?"
		if v != Dynamic {
			texts[i] = strconv.FormatInt(v, 10)
		}
	}
	return texts
}

// Signature is the type of a function.
type Signature struct {
	Params  []Type `json:"params,omitempty"`
	Results []Type `json:"results,omitempty"`
}

// String spells s as MLIR does, as in "(i32, i32) -> i32".
func (s Signature) String() string {
	if len(s.Results) == 1 {
		return typeList(s.Params) + " -> " + s.Results[0].String()
	}
	return typeList(s.Params) + " -> " + typeList(s.Results)
}

func typeList(types []Type) string {
	texts := make([]string, len(types))
	for i, t := range types {
		texts[i] = t.String()
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
