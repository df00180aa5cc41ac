package array

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Number is the Source for one element of a known type.
func Number(elem artifact.Scalar, text string) Source {
	return Source{Array{Elem: elem}, func(a Array) error { return parseElement(elem, a.Data, strings.TrimSpace(text)) }}
}

// Literal reads a type, "=" and the elements, or one value for them all: 2x3xf32=1,2,3,4,5,6 or 2x3xf32=0.
// Commas or spaces part the elements, and brackets may group them by row.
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
	values := splitValues(text)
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
	// Rows of another length would be reshaped in silence.
	for row := range strings.SplitAfterSeq(text, "]") {
		if n := len(splitValues(row)); n != 0 && n != len(values) && n != a.Shape[len(a.Shape)-1] {
			return fmt.Errorf("a row of %s has %d values, and was given %d", a.Type(), a.Shape[len(a.Shape)-1], n)
		}
	}
	for i, value := range values {
		if err := parseElement(a.Elem, a.element(i), value); err != nil {
			return err
		}
	}
	return nil
}

func splitValues(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '[' || r == ']' || unicode.IsSpace(r) })
}
