package array

import (
	"errors"
	"fmt"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ got, want, outcome string }{
		{"3xf32=0,nan,inf", "3xf32=-0,nan,inf", "{0 }"},
		{"2xf32=1000.0625,1", "2xf32=1000,1", "{0 at [0] got 1000.0625, expected 1000, off by 0.0625}"},
		{"2x2xf32=1001,1,0.5,3", "2x2xf32=1000,1,0,3", "{2 at [1, 0] got 0.5, expected 0, off by 0.5}"},
		{"4xf32=300,-200,500,0.125244140625", "4xf32=300,-200,500,0.125", "{0 at [3] got 0.12524414, expected 0.125, off by 0.000244}"},
		{"2xf32=1e6,1.5", "2xf32=1e6,1", "{1 at [1] got 1.5, expected 1, off by 0.5}"},
		{"2xf32=5,nan", "2xf32=1,1", "{2 at [1] got NaN, expected 1, off by +Inf}"},
		{"f64=1", "f64=inf", "{1 got 1, expected +Inf, off by +Inf}"},
		{"2xi64=9007199254740993,7", "2xi64=9007199254740992,2", "{2 at [1] got 7, expected 2, off by 5}"},
		{"i8=-1", "ui8=255", "{0 }"},
		{"complex<f32>=3+4i", "complex<f32>=0", "{1 got (3+4i), expected (0+0i), off by 5}"},
		{"2xf32=1", "2xf64=1", "expected 2xf64, got 2xf32"},
		{"2x3xf32=1", "3x2xf32=1", "expected 3x2xf32, got 2x3xf32"},
	} {
		got, gotErr := load(Literal(c.got))
		want, wantErr := load(Literal(c.want))
		if err := errors.Join(gotErr, wantErr); err != nil {
			t.Fatal(err)
		}
		comparison, err := Compare(got, want, DefaultTolerance(want))
		outcome := fmt.Sprint(comparison)
		if err != nil {
			outcome = err.Error()
		}
		if outcome != c.outcome {
			t.Errorf("%s against %s: got %s, want %s", c.got, c.want, outcome, c.outcome)
		}
	}
}
