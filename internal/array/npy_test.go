package array

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name+".npy"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func load(source Source, err error) (Array, error) {
	if err != nil {
		return Array{}, err
	}
	return source.Load()
}

func readNPY(data []byte) (Array, error) {
	return load(ReadNPY(bytes.NewReader(data), int64(len(data))))
}

func withHeader(text string) []byte {
	return append(little.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text))), text...)
}

func withShape(shape string) []byte {
	return withHeader(fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': %s, }\n", shape))
}

const matrix = "2x3xf32=[[1, 2, 3], [4, 5, 6.5]]"

func TestReadsWhatNumPyWrote(t *testing.T) {
	for name, want := range map[string]string{
		"matrix": matrix, "version2": matrix, "version3": matrix, "big-endian": matrix,
		"fortran": "2x3x2xi16=[[[0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9], [10, 11]]]",
		"rank0":   "f64=2.5",
		"empty":   "0x3xi64=[]",
		"bool":    "2xi1=[1, 0]",
		"half":    "2xf16=[0.5, -2]",
		"bytes":   "2xui8=[0, 255]",
		"complex": "1xcomplex<f32>=[(1+2i)]",
	} {
		if a, err := readNPY(fixture(t, name)); err != nil || a.String() != want {
			t.Errorf("%s: got %v, %v; want %s", name, a, err, want)
		}
	}
}

func TestReadsTheHeadersOfOtherWriters(t *testing.T) {
	for _, text := range []string{
		"{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3)}   \n",
		"{'descr':'|i1','fortran_order':False,'shape':(2,3,)}",
		"{'shape': (2, 3), 'fortran_order': False, 'descr': '<i1'}\n",
		`{"descr": "i1", "fortran_order": False, "shape": (2L, 3L), }`,
	} {
		a, err := readNPY(append(withHeader(text), 1, 2, 3, 4, 5, 6))
		if err != nil || a.String() != "2x3xi8=[[1, 2, 3], [4, 5, 6]]" {
			t.Errorf("%q gives %s, %v", text, a.Type(), err)
		}
	}
}

func TestAnyByteButZeroIsTrue(t *testing.T) {
	a, err := readNPY(append(withHeader("{'descr': '|b1', 'fortran_order': False, 'shape': (3,), }\n"), 0, 2, 255))
	if err != nil || a.String() != "3xi1=[0, 1, 1]" {
		t.Errorf("got %v, %v", a.Data, err)
	}
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	for _, name := range []string{"matrix", "rank0", "empty", "bool", "half", "bytes"} {
		a, err := readNPY(fixture(t, name))
		var written bytes.Buffer
		if err := errors.Join(err, a.WriteNPY(&written)); err != nil || !bytes.Equal(written.Bytes(), fixture(t, name)) {
			t.Errorf("%s: wrote %q, %v", name, written.Bytes(), err)
		}
	}
}

func TestTransposesAFileOfManyPieces(t *testing.T) {
	const rows, columns = 701, 503
	file := withHeader(fmt.Sprintf("{'descr': '<u4', 'fortran_order': True, 'shape': (%d, %d), }\n", rows, columns))
	for i := range uint32(rows * columns) {
		file = little.AppendUint32(file, i%rows*columns+i/rows)
	}
	a, err := readNPY(file)
	if err != nil {
		t.Fatal(err)
	}
	for i := range rows * columns {
		if got := little.Uint32(a.element(i)); got != uint32(i) {
			t.Fatalf("element %d is %d", i, got)
		}
	}
}

func TestBadFilesAreRefusedByTheirHeader(t *testing.T) {
	for _, c := range []struct {
		file []byte
		want string
	}{
		{fixture(t, "strings"), "NumPy's type '<U1'"},
		{fixture(t, "records"), "records"},
		{withShape("(1000000, 1000000)"), "says 1000000x1000000xf32, which is 4000000000000 bytes, and it holds 0"},
		{withShape("(4294967296, 4294967296)"), "no array can have the shape"},
		{withShape("(-1,)"), "no array can have the shape"},
		{withShape("(a,)"), "malformed"},
		{withHeader("no newline"), "malformed"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), "claims to be 4294967295 bytes"},
		{[]byte("\x93NUMPY\x04\x00"), "version 4"},
		{[]byte("PK\x03\x04 and so on"), ".npz"},
		{[]byte("1.0,2.0,3.0\n"), "not a .npy file"},
	} {
		if _, err := ReadNPY(bytes.NewReader(c.file), int64(len(c.file))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	file := fixture(t, "fortran")
	for size := range file {
		_, fromFile := ReadNPY(bytes.NewReader(file[:size]), int64(size))
		_, fromPipe := load(ReadNPY(bytes.NewReader(file[:size]), UnknownSize))
		if !errors.Is(fromFile, errCutShort) || !errors.Is(fromPipe, errCutShort) {
			t.Fatalf("after %d bytes: got %v from a file and %v from a pipe", size, fromFile, fromPipe)
		}
	}
}

func FuzzReadNPY(f *testing.F) {
	for _, name := range []string{"matrix", "version3", "fortran", "rank0", "empty", "complex", "records"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		source, err := ReadNPY(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return
		}
		a, err := loadInHeap(source)
		if err != nil || len(a.Data) > len(file) {
			t.Errorf("the header was accepted, and then %d bytes of %d gave %v", len(a.Data), len(file), err)
		}
	})
}

// loadInHeap is Load for the millions of arrays of a fuzz run, which must be freed.
func loadInHeap(source Source) (Array, error) {
	a := source.empty
	a.Data = make([]byte, a.Len()*a.Elem.Size())
	return a, source.fill(a)
}
