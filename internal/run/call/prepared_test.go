package call

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const source = `
memref.global "private" constant @table : memref<2xi8> = dense<[1, 2]>
!mixed = memref<2x3xi8, strided<[?, 4], offset: 3>>

func.func @origins(%m: memref<2xi8>) -> (memref<2xi8>, memref<2xi8>, memref<2xi8>, memref<2xi8>, index) {
  %global = memref.get_global @table : memref<2xi8>
  %fresh = memref.alloc() : memref<2xi8>
  memref.copy %m, %fresh : memref<2xi8> to memref<2xi8>
  %address = memref.extract_aligned_pointer_as_index %fresh : memref<2xi8> -> index
  return %fresh, %fresh, %m, %global, %address : memref<2xi8>, memref<2xi8>, memref<2xi8>, memref<2xi8>, index
}
func.func @layouts(%a: memref<2x3xi8>, %b: !mixed) -> (memref<2x3xi8>, !mixed) {
  return %a, %b : memref<2x3xi8>, !mixed
}
func.func @wide(%a: i128, %b: i100, %c: i7) -> (i128, i100, i7) {
  %x = arith.addi %a, %a : i128
  %y = arith.addi %b, %b : i100
  %z = arith.addi %c, %c : i7
  return %x, %y, %z : i128, i100, i7
}`

func integer(bits int) artifact.Scalar { return artifact.Scalar{Class: artifact.Signless, Bits: bits} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prepare(t *testing.T, name string, args ...Array) (*lifecycle.Module, *Prepared) {
	t.Helper()
	// This pipeline returns each buffer as the source does.
	program, err := driver.Compile(t.Context(), []byte(source), protocol.Options{
		Name: "test.mlir", Pipeline: "builtin.module(convert-to-llvm,reconcile-unrealized-casts)",
	})
	must(t, err)
	module, err := lifecycle.Load(program, lifecycle.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, module.Close()) })
	prepared, err := Prepare(module, program.Function(name), args)
	must(t, err)
	return module, prepared
}

func contents(arrays []Array) (data [][]byte) {
	for _, a := range arrays {
		data = append(data, a.Data)
	}
	return data
}

func TestAdoptCopiesOnlyWhatDiesWithTheModule(t *testing.T) {
	arg := Array{Elem: integer(8), Shape: []int{2}, Data: []byte{7, 8}}
	module, prepared := prepare(t, "origins", arg)
	adopted, err := prepared.Adopt()
	must(t, err)
	must(t, prepared.Do())
	copied, err := prepared.Copy()
	must(t, err)
	must(t, module.Close())

	for _, results := range [][]Array{adopted, copied} {
		if got := fmt.Sprint(contents(results[:4])); got != "[[7 8] [7 8] [7 8] [1 2]]" {
			t.Errorf("results: %s", got)
		}
	}
	inPlace := func(results []Array) [2]bool {
		fresh := *(*uint64)(unsafe.Pointer(&results[4].Data[0]))
		return [2]bool{address(results[0].Data) == fresh, overlap(results[2].Data, arg.Data)}
	}
	if inPlace(adopted) != [2]bool{true, true} || inPlace(copied) != [2]bool{} {
		t.Errorf("left in place: %v by Adopt, %v by Copy", inPlace(adopted), inPlace(copied))
	}
}

func TestPrepareMeetsAnyLayout(t *testing.T) {
	fortran := Array{Elem: integer(8), Shape: []int{2, 3}, Strides: []int{1, 2}, Data: []byte{1, 4, 2, 5, 3, 6}}
	_, prepared := prepare(t, "layouts", fortran, fortran)
	results, err := prepared.Adopt()
	must(t, err)
	if got := fmt.Sprint(contents(results)); got != "[[1 2 3 4 5 6] [1 2 3 4 5 6]]" {
		t.Errorf("results: %s", got)
	}
}

func TestWideAndOddScalars(t *testing.T) {
	minusOne, minusTwo := bytes.Repeat([]byte{0xff}, 16), append([]byte{0xfe}, bytes.Repeat([]byte{0xff}, 15)...)
	_, prepared := prepare(t, "wide",
		Array{Elem: integer(128), Data: minusOne}, Array{Elem: integer(100), Data: minusOne}, Array{Elem: integer(7), Data: []byte{32}})
	results, err := prepared.Copy()
	must(t, err)
	if got := contents(results); !slices.EqualFunc(got, [][]byte{minusTwo, minusTwo, {0xc0}}, bytes.Equal) {
		t.Errorf("results: %x", got)
	}
}

func TestCheck(t *testing.T) {
	fn := &artifact.Function{Name: "f", Signature: artifact.Signature{Params: []artifact.Type{
		{Kind: artifact.Tensor, Elem: integer(8), Shape: []int64{2, artifact.Dynamic}},
	}}}
	data := make([]byte, 6)
	must(t, Check(fn, []Array{{Elem: artifact.Scalar{Class: artifact.Unsigned, Bits: 8}, Shape: []int{2, 3}, Data: data}}))
	for want, args := range map[string][]Array{
		"with 1 argument, but was given 0":                   nil,
		"argument 1 is tensor<2x?xi8>, but was given 3x2xi8": {{Elem: integer(8), Shape: []int{3, 2}, Data: data}},
		"but was given 2x1xi16":                              {{Elem: integer(16), Shape: []int{2, 1}, Data: data}},
		"but was given i8":                                   {{Elem: integer(8), Data: data}},
		"outside the 6 elements":                             {{Elem: integer(8), Shape: []int{2, 3}, Offset: 1, Data: data}},
	} {
		if err := Check(fn, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExtendKeepsTheValue(t *testing.T) {
	value := func(data []byte, width int, signed bool) *big.Int {
		n := new(big.Int)
		for bit := range width {
			n.SetBit(n, bit, uint(data[bit/8]>>(bit%8)&1))
		}
		if signed && n.Bit(width-1) == 1 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(width)))
		}
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		width, signed := rapid.IntRange(1, 200).Draw(t, "width"), rapid.Bool().Draw(t, "signed")
		size := integer(width).Size()
		data := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "data")
		want := value(data, width, signed)
		extend(data, size, width, signed)
		if got := value(data, 8*size, signed); got.Cmp(want) != 0 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
