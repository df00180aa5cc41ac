package array

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

var errCutShort = errors.New("the file is cut short")

// UnknownSize stands for the size of a pipe.
const UnknownSize = math.MaxInt64

// ReadNPY reads the header of a NumPy file of fileSize bytes, and leaves the rest to the Source.
//
// npyio parses the header. The elements are moved here, because it would hold them twice and in Go's heap.
func ReadNPY(r io.Reader, fileSize int64) (Source, error) {
	header, headerSize, err := readHeader(r)
	if err != nil {
		return Source{}, err
	}
	descr := strings.Trim(header.Descr.Type, "'")
	if strings.HasPrefix(descr, "[") {
		return Source{}, errors.New("its elements are records, and no number that MLIR has")
	}
	a := Array{Elem: elemOfDescr(descr), Shape: header.Descr.Shape}
	if !Supported(a.Elem) {
		return Source{}, fmt.Errorf("its elements have NumPy's type %s, which is no number that MLIR has", header.Descr.Type)
	}
	size, err := a.size()
	if err != nil {
		return Source{}, err
	}
	if held := fileSize - headerSize; int64(size) > held {
		return Source{}, fmt.Errorf("%w: its header says %s, which is %d bytes, and it holds %d", errCutShort, a.Type(), size, held)
	}
	return Source{a, func(a Array) (err error) {
		if header.Descr.Fortran && len(a.Shape) > 1 {
			err = readColumnMajor(r, a)
		} else {
			err = readFull(r, a.Data)
		}
		if descr[0] == '>' {
			swapBytes(a)
		}
		if a.Elem.Bits == 1 {
			for i, truth := range a.Data {
				a.Data[i] = min(truth, 1) // to NumPy any byte but 0 is true, and native code looks at one bit
			}
		}
		return err
	}}, nil
}

func readFull(r io.Reader, data []byte) error {
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// elemOfDescr reads a type such as "<f4", and returns the zero Scalar for one that MLIR lacks.
func elemOfDescr(descr string) artifact.Scalar {
	code := strings.TrimLeft(descr, "<>|=")
	if code == "" {
		return artifact.Scalar{}
	}
	for _, class := range []artifact.Class{artifact.Signless, artifact.Unsigned, artifact.Float, artifact.BFloat, artifact.Complex} {
		for _, bits := range []int{8, 16, 32, 64, 128, 1} {
			if elem := (artifact.Scalar{Class: class, Bits: bits}); typeCode(elem) == code {
				return elem
			}
		}
	}
	return artifact.Scalar{}
}

// typeCode is NumPy's name for elem without the byte order, or empty if it has none.
func typeCode(elem artifact.Scalar) string {
	size := strconv.Itoa(elem.Size())
	switch {
	case elem.IsInteger() && elem.Bits == 1:
		return "b1"
	case !Supported(elem) || elem.Bits != 8*elem.Size():
		return ""
	case elem.Class == artifact.Unsigned && elem.Bits <= 64:
		return "u" + size
	case elem.IsInteger() && elem.Bits <= 64:
		return "i" + size
	case elem.Class == artifact.Float:
		return "f" + size
	case elem.Class == artifact.Complex && elem.Bits >= 64:
		return "c" + size
	case elem.Class == artifact.BFloat && elem.Bits == 16:
		return "V2" // as NumPy saves the bfloat16 of ml_dtypes
	default:
		return ""
	}
}

// CheckNPY refuses an element type that a NumPy file cannot hold.
func CheckNPY(elem artifact.Scalar) error {
	if typeCode(elem) == "" {
		return fmt.Errorf("NumPy has no type for %s", elem)
	}
	return nil
}

// readColumnMajor transposes as it reads, a piece at a time, so that the array is never held twice.
func readColumnMajor(r io.Reader, a Array) error {
	strides, size := call.RowMajor(a.Shape), a.Elem.Size()
	index, offset := make([]int, len(a.Shape)), 0
	buffer := make([]byte, min(len(a.Data), 1<<20))
	for left := len(a.Data); left > 0; left -= len(buffer) {
		piece := buffer[:min(left, len(buffer))]
		if err := readFull(r, piece); err != nil {
			return err
		}
		for element := range slices.Chunk(piece, size) {
			copy(a.Data[offset*size:], element)
			for d, extent := range a.Shape {
				offset += strides[d]
				if index[d]++; index[d] < extent {
					break
				}
				index[d], offset = 0, offset-extent*strides[d]
			}
		}
	}
	return nil
}

func swapBytes(a Array) {
	size := a.Elem.Size()
	if a.Elem.Class == artifact.Complex {
		size /= 2
	}
	for number := range slices.Chunk(a.Data, size) {
		slices.Reverse(number)
	}
}

// WriteNPY writes a as numpy.save does. npyio writes no shapes but those of a vector and of a float64 matrix.
func (a Array) WriteNPY(w io.Writer) error {
	if err := CheckNPY(a.Elem); err != nil {
		return err
	}
	order := "<"
	if a.Elem.Size() == 1 {
		order = "|"
	}
	extents := make([]string, len(a.Shape))
	for i, extent := range a.Shape {
		extents[i] = strconv.Itoa(extent)
	}
	shape := strings.Join(extents, ", ")
	if len(extents) == 1 {
		shape += ","
	}
	const prefixSize, alignment = 10, 64
	text := fmt.Sprintf(headerFormat, "'"+order+typeCode(a.Elem)+"'", "False", "("+shape+")")
	text += strings.Repeat(" ", alignment-1-(prefixSize+len(text))%alignment) + "\n"
	header := little.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}
