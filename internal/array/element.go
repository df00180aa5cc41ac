package array

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

var little = binary.LittleEndian

// Supported reports whether the command line can read and print elements of this type.
func Supported(elem artifact.Scalar) bool {
	switch elem.Class {
	case artifact.Float, artifact.BFloat:
		return elem.Bits == 16 || elem.Bits == 32 || elem.Bits == 64
	case artifact.Complex:
		return Supported(part(elem))
	default:
		return elem.Bits > 0 && (elem.IsInteger() || elem.Class == artifact.Pointer)
	}
}

// part is the type of each half of a complex number.
func part(elem artifact.Scalar) artifact.Scalar {
	return artifact.Scalar{Class: artifact.Float, Bits: elem.Bits / 2}
}

func isFloat(elem artifact.Scalar) bool {
	return elem.Class == artifact.Float || elem.Class == artifact.BFloat
}

func isSigned(elem artifact.Scalar) bool {
	return elem.IsInteger() && elem.Class != artifact.Unsigned && (elem.Bits > 1 || elem.Class == artifact.Signed)
}

func loadFloat(elem artifact.Scalar, data []byte) float64 {
	switch {
	case elem.Bits == 64:
		return math.Float64frombits(little.Uint64(data))
	case elem.Bits == 32:
		return float64(math.Float32frombits(little.Uint32(data)))
	case elem.Class == artifact.BFloat:
		return float64(math.Float32frombits(uint32(little.Uint16(data)) << 16))
	default:
		return float64(float16.Frombits(little.Uint16(data)).Float32())
	}
}

func storeFloat(elem artifact.Scalar, data []byte, value float64) {
	switch {
	case elem.Bits == 64:
		little.PutUint64(data, math.Float64bits(value))
	case elem.Bits == 32:
		little.PutUint32(data, math.Float32bits(float32(value)))
	case elem.Class == artifact.BFloat:
		bits := math.Float32bits(float32(value))
		little.PutUint16(data, uint16((bits+0x7fff+bits>>16&1)>>16)) // to nearest, ties to even
	default:
		little.PutUint16(data, float16.Fromfloat32(float32(value)).Bits())
	}
}

// loadComplex reads a float or a complex number.
func loadComplex(elem artifact.Scalar, data []byte) complex128 {
	if isFloat(elem) {
		return complex(loadFloat(elem, data), 0)
	}
	return complex(loadFloat(part(elem), data), loadFloat(part(elem), data[len(data)/2:]))
}

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// loadInteger ignores the bits above the type's own.
func loadInteger(elem artifact.Scalar, data []byte) *big.Int {
	bigEndian := slices.Clone(data)
	slices.Reverse(bigEndian)
	value, modulus := new(big.Int).SetBytes(bigEndian), powerOfTwo(elem.Bits)
	if value.Mod(value, modulus); isSigned(elem) && value.Bit(elem.Bits-1) == 1 {
		value.Sub(value, modulus)
	}
	return value
}

// formatElement spells integers in decimal, and floats as Go's %v does.
func formatElement(elem artifact.Scalar, data []byte) string {
	switch {
	case isFloat(elem):
		return formatFloat(elem, loadFloat(elem, data))
	case elem.Class == artifact.Complex:
		return strconv.FormatComplex(loadComplex(elem, data), 'g', -1, max(elem.Bits, 64))
	case elem.Class == artifact.Pointer:
		return fmt.Sprintf("%#x", little.Uint64(data))
	default:
		return loadInteger(elem, data).String()
	}
}

func formatFloat(elem artifact.Scalar, value float64) string {
	if elem.Bits == 64 {
		return fmt.Sprint(value)
	}
	return fmt.Sprint(float32(value))
}

func parseElement(elem artifact.Scalar, data []byte, text string) error {
	switch {
	case isFloat(elem):
		value, err := strconv.ParseFloat(text, max(elem.Bits, 32))
		return storeParsed(elem, data, text, value, err)
	case elem.Class == artifact.Complex:
		value, err := strconv.ParseComplex(text, max(elem.Bits, 64))
		if err := storeParsed(part(elem), data, text, real(value), err); err != nil {
			return err
		}
		return storeParsed(part(elem), data[len(data)/2:], text, imag(value), nil)
	case elem.Class == artifact.Pointer:
		if text != "null" && text != "0" {
			return fmt.Errorf("%q is not null, the only pointer that can be given", text)
		}
		return nil
	default:
		return parseInteger(elem, data, text)
	}
}

func storeParsed(elem artifact.Scalar, data []byte, text string, value float64, err error) error {
	if errors.Is(err, strconv.ErrSyntax) {
		return fmt.Errorf("%q is not a number", text)
	}
	storeFloat(elem, data, value)
	if err != nil || math.IsInf(loadFloat(elem, data), 0) && !math.IsInf(value, 0) {
		return fmt.Errorf("%s is too large for %s", text, elem)
	}
	return nil
}

// parseInteger takes a decimal number in the type's range, or a pattern of its bits in hexadecimal.
func parseInteger(elem artifact.Scalar, data []byte, text string) error {
	if elem.Bits == 1 && (text == "true" || text == "false") {
		if data[0] = 0; text == "true" {
			data[0] = 1
		}
		return nil
	}
	base := 10
	digits, isPattern := strings.CutPrefix(text, "0x")
	if isPattern {
		base = 16
	}
	value, ok := new(big.Int).SetString(digits, base)
	if !ok {
		return fmt.Errorf("%q is not an integer", text)
	}
	low, end := new(big.Int), powerOfTwo(elem.Bits)
	if isSigned(elem) && !isPattern {
		end = powerOfTwo(elem.Bits - 1)
		low.Neg(end)
	}
	if value.Cmp(low) < 0 || value.Cmp(end) >= 0 {
		return fmt.Errorf("%s is outside the range of %s, %s to %s", text, elem, low, end.Sub(end, big.NewInt(1)))
	}
	value.Mod(value, powerOfTwo(8*len(data))).FillBytes(data)
	slices.Reverse(data)
	return nil
}
