package array

import (
	"bytes"
	"strings"
	"testing"
)

var goodLiterals = map[string]string{
	"2x3xf32=1,2,3,4,5,6.5":       matrix,
	"2x3xf32 = [1 2 3][4 5 6.5]":  matrix,
	matrix:                        matrix,
	"2x2xi64=7":                   "2x2xi64=[[7, 7], [7, 7]]",
	"0x2xf32=":                    "0x2xf32=[]",
	"0xf32=1":                     "0xf32=[]",
	"2xindex=010,-3":              "2xindex=[10, -3]",
	"3xi8=-128,127,0xff":          "3xi8=[-128, 127, -1]",
	"2xi4=-8,7":                   "2xi4=[-8, 7]",
	"ui64=18446744073709551615":   "ui64=18446744073709551615",
	"i128=-100000000000000000000": "i128=-100000000000000000000",
	"3xi1=true,false,1":           "3xi1=[1, 0, 1]",
	"4xf64=0.1,1e21,-inf,nan":     "4xf64=[0.1, 1e+21, -Inf, NaN]",
	"2xf32=0.1,-0":                "2xf32=[0.1, -0]",
	"2xf16=65504,0.1":             "2xf16=[65504, 0.099975586]",
	"3xbf16=257,259,nan":          "3xbf16=[256, 260, NaN]",
	"2xcomplex<f64>=1+2i,(0-1i)":  "2xcomplex<f64>=[(1+2i), (0-1i)]",
	"300xi8=1":                    "300xi8=[1, 1, 1, ..., 1, 1, 1]",
}

func TestLiterals(t *testing.T) {
	for text, want := range goodLiterals {
		if a, err := load(Literal(text)); err != nil || a.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, a, err, want)
		}
	}
}

var badLiterals = map[string]string{
	"2x3xf32=1,2":                   "takes 6 values, or one for all, and was given 2",
	"2xf32=":                        "was given 0",
	"2xf32=1, ,2":                   "a value is missing",
	"2xf32=1;2":                     "not a number",
	"i32=1.5":                       "not an integer",
	"i32=1_000":                     "not an integer",
	"i8=128":                        "outside the range of i8, -128 to 127",
	"i8=0x100":                      "outside the range",
	"ui8=-1":                        "outside the range of ui8, 0 to 255",
	"i1=2":                          "outside the range",
	"f32=1e39":                      "too large for f32",
	"f16=70000":                     "too large for f16",
	"complex<f32>=1e39i":            "too large for f32",
	"2x3=1":                         "not a type",
	"2xfloat=1":                     "not a type",
	"f24=1":                         "not a type",
	"bf32=1":                        "not a type",
	"i0=0":                          "not a type",
	"i99999999999=0":                "not a type",
	"-2xf32=1":                      "not a type",
	"2.5xf32=1":                     "not a size",
	"4294967296x4294967296xf32=1":   "no array can have the shape",
	"1000000x1000000x1000000xf32=1": "cannot allocate memory",
}

func TestBadLiterals(t *testing.T) {
	for text, want := range badLiterals {
		if _, err := load(Literal(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAnArrayOfManyShortAxesIsShortenedToo(t *testing.T) {
	a, err := load(Literal(strings.Repeat("2x", 20) + "i8=1"))
	if text := a.String(); err != nil || len(text) > 4000 || strings.Count(text, "[") != strings.Count(text, "]") {
		t.Errorf("got %.100s, %d bytes long, %v", text, len(text), err)
	}
}

func FuzzLiteral(f *testing.F) {
	for _, texts := range []map[string]string{goodLiterals, badLiterals} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		source, err := Literal(text)
		if err != nil || source.empty.Len() > shortenAbove {
			return
		}
		a, err := loadInHeap(source)
		if err != nil {
			return
		}
		if source, err = Literal(a.String()); err != nil {
			t.Fatalf("%s was printed, and cannot be read: %v", a, err)
		}
		if again, err := loadInHeap(source); err != nil || !bytes.Equal(again.Data, a.Data) {
			t.Errorf("%s was read back as %s, %v", a, again, err)
		}
	})
}
