package array

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// Number is the Source for one element of a known type.
func Number(elem artifact.Scalar, text string) Source {
	return Source{Array{Elem: elem}, func(a Array) error { return parseElement(elem, a.Data, strings.TrimSpace(text)) }}
}

// Literal reads a type, "=" and the elements, or one value for them all: 2x3xf32=1,2,3,4,5,6 or 2x3xf32=0.
// Commas or spaces part the elements, and brackets are ignored.
func Literal(text string) (Source, error) {
	typeText, values, _ := strings.Cut(text, "=")
	a, err := parseType(strings.TrimSpace(typeText))
	return Source{a, func(a Array) error { return parseElements(a, values) }}, err
}

func parseType(text string) (a Array, err error) {
	rest := text
	for rest != "" && '0' <= rest[0] && rest[0] <= '9' {
		var digits string
		digits, rest, _ = strings.Cut(rest, "x")
		extent, err := strconv.Atoi(digits)
		if err != nil {
			return a, fmt.Errorf("%q is not a size", digits)
		}
		a.Shape = append(a.Shape, extent)
	}
	var ok bool
	if a.Elem, ok = parseElementType(rest); !ok {
		return a, fmt.Errorf("%q is not a type such as f32 or 2x3xi64", text)
	}
	_, err = a.size()
	return a, err
}

func parseElementType(text string) (elem artifact.Scalar, ok bool) {
	const widestInteger = 1 << 16
	if text == "index" {
		return artifact.Scalar{Class: artifact.Index, Bits: 64}, true
	}
	if inner, isComplex := strings.CutPrefix(text, "complex<f"); isComplex {
		bits, _ := strconv.Atoi(strings.TrimSuffix(inner, ">"))
		elem = artifact.Scalar{Class: artifact.Complex, Bits: 2 * bits}
	} else {
		class := strings.TrimRightFunc(text, unicode.IsDigit)
		bits, _ := strconv.Atoi(text[len(class):])
		elem = artifact.Scalar{Class: artifact.Class(class), Bits: bits}
	}
	return elem, elem.String() == text && Supported(elem) && elem.Bits <= widestInteger && (elem.Class != artifact.BFloat || elem.Bits == 16)
}

func parseElements(a Array, text string) error {
	if strings.Contains(strings.Join(strings.Fields(text), ""), ",,") {
		return errors.New("a value is missing between two commas")
	}
	values := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '[' || r == ']' || unicode.IsSpace(r) })
	if len(values) == 1 {
		one := make([]byte, a.Elem.Size())
		if err := parseElement(a.Elem, one, values[0]); err != nil {
			return err
		}
		for filled := copy(a.Data, one); filled < len(a.Data); {
			filled += copy(a.Data[filled:], a.Data[:filled])
		}
		return nil
	}
	if len(values) != a.Len() {
		return fmt.Errorf("%s takes %d values, or one for all, and was given %d", a.Type(), a.Len(), len(values))
	}
	for i, value := range values {
		if err := parseElement(a.Elem, a.element(i), value); err != nil {
			return err
		}
	}
	return nil
}

// How a large array is shortened.
const (
	shortenAbove = 256
	edgeItems    = 3
)

// String is a literal on one line, with "..." for the middle of a large array.
func (a Array) String() string {
	if a.Len() == 0 {
		return a.Type() + "=[]"
	}
	p := printer{Array: a, strides: call.RowMajor(a.Shape)}
	p.print(0, 0)
	return a.Type() + "=" + p.text.String()
}

// Scalar spells the first element alone.
func (a Array) Scalar() string { return formatElement(a.Elem, a.element(0)) }

type printer struct {
	Array
	strides []int
	text    strings.Builder
	printed int
}

func (p *printer) print(dimension, offset int) {
	if dimension == len(p.Shape) {
		p.text.WriteString(formatElement(p.Elem, p.element(offset)))
		p.printed++
		return
	}
	p.text.WriteByte('[')
	for i, extent := 0, p.Shape[dimension]; i < extent; i++ {
		if i > 0 {
			p.text.WriteString(", ")
		}
		if p.printed == shortenAbove {
			p.text.WriteString("...")
			break
		}
		if i == edgeItems && extent > 2*edgeItems && p.Len() > shortenAbove {
			p.text.WriteString("..., ")
			i = extent - edgeItems
		}
		p.print(dimension+1, offset+i*p.strides[dimension])
	}
	p.text.WriteByte(']')
}
