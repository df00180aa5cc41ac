package mlirjit

import (
	"math"
	"strconv"

	"github.com/x448/float16"
)

// Float16 is MLIR's f16, as its bits: IEEE 754's half precision.
type Float16 uint16

// NewFloat16 rounds f to the nearest Float16.
func NewFloat16(f float32) Float16 { return Float16(float16.Fromfloat32(f)) }

// Float32 returns the value exactly.
func (f Float16) Float32() float32 { return float16.Float16(f).Float32() }

// String gives the value, and not the bits.
func (f Float16) String() string { return formatFloat(f.Float32()) }

// BFloat16 is MLIR's bf16, as its bits: the upper half of a float32.
type BFloat16 uint16

// NewBFloat16 rounds f to the nearest BFloat16.
func NewBFloat16(f float32) BFloat16 {
	const quietBit, justUnderHalf = 0x40, 0x7fff
	bits := math.Float32bits(f)
	if math.IsNaN(float64(f)) {
		return BFloat16(bits>>16 | quietBit)
	}
	return BFloat16((bits + justUnderHalf + bits>>16&1) >> 16) // a tie goes to the even one
}

// Float32 returns the value exactly.
func (f BFloat16) Float32() float32 { return math.Float32frombits(uint32(f) << 16) }

// String gives the value, and not the bits.
func (f BFloat16) String() string { return formatFloat(f.Float32()) }

func formatFloat(f float32) string { return strconv.FormatFloat(float64(f), 'g', -1, 32) }
