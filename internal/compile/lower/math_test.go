package lower_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
)

// floatTypes gives the relative error that each width may show.
var floatTypes = map[string]float64{"f8E4M3FN": 0.07, "bf16": 8e-3, "f16": 1e-3, "f32": 1e-6, "f64": 1e-14, "f80": 1e-14, "f128": 1e-14}

// resize spells the conversion of a float, or a vector of such, between two types.
func resize(result, operand, shape, from, to string) string {
	op := "arith.truncf"
	if wider := map[string]bool{"f80": true, "f128": true}; from == to {
		op = "arith.bitcast"
	} else if wider[to] || to == "f64" && !wider[from] {
		op = "arith.extf"
	}
	return fmt.Sprintf("%s = %s %s : %s to %s\n", result, op, operand, fmt.Sprintf(shape, from), fmt.Sprintf(shape, to))
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func TestEveryMathOpOnEveryFloat(t *testing.T) {
	const x, y = 0.75, 1.5
	// The op computes %r from %x and %y, of type T; I and B are integers and booleans of the same shape.
	ops := map[string]float64{
		"acosh %y": math.Acosh(y), "atan2 %x, %y": math.Atan2(x, y), "copysign %x, %y": x, "powf %x, %y": math.Pow(x, y),
		"fma %x, %y, %x": x*y + x, "clampf %y to [%x, %x]": x, "rsqrt %x": 1 / math.Sqrt(x),
	}
	for name, f := range map[string]func(float64) float64{
		"absf": math.Abs, "acos": math.Acos, "asin": math.Asin, "asinh": math.Asinh, "atan": math.Atan, "atanh": math.Atanh,
		"cbrt": math.Cbrt, "ceil": math.Ceil, "cos": math.Cos, "cosh": math.Cosh, "erf": math.Erf, "erfc": math.Erfc,
		"exp": math.Exp, "exp2": math.Exp2, "expm1": math.Expm1, "floor": math.Floor, "log": math.Log, "log10": math.Log10,
		"log1p": math.Log1p, "log2": math.Log2, "round": math.Round, "roundeven": math.RoundToEven, "sin": math.Sin,
		"sinh": math.Sinh, "sqrt": math.Sqrt, "tan": math.Tan, "tanh": math.Tanh, "trunc": math.Trunc,
	} {
		ops[name+" %x"] = f(x)
	}
	bodies := map[string]float64{
		"%s, %r = math.sincos %x : T": math.Cos(x),
		"%r = arith.remf %y, %x : T":  0,
		"%n = arith.fptosi %y : T to I32\n%m = arith.addi %n, %n : I32\n%r = math.fpowi %x, %m : T, I32": x * x,
		"%n = arith.fptosi %y : T to I64\n%m = arith.addi %n, %n : I64\n%r = math.fpowi %x, %m : T, I64": x * x,
	}
	// The sign of the zero that is chosen, as 1.5 or -1.5.
	for op, want := range map[string]float64{"maximumf": y, "minimumf": -y} {
		bodies["%z = arith.subf %x, %x : T\n%n = arith.negf %z : T\n%m = arith."+op+" %n, %z : T\n%r = math.copysign %y, %m : T"] = want
	}
	for op, want := range ops {
		bodies["%r = math."+op+" : T"] = want
	}
	for op, want := range map[string]bool{"isnan": false, "isinf": false, "isfinite": true, "isnormal": true} {
		bodies["%b = math."+op+" %x : T\n%r = arith.uitofp %b : I1 to T"] = truth(want)
	}

	for float, tolerance := range floatTypes {
		for shape, lane := range map[string]string{"%s": "", "vector<2x2x%s>": "1, 1"} {
			t.Run(fmt.Sprintf(shape, float), func(t *testing.T) {
				t.Parallel()
				types := strings.NewReplacer("T", fmt.Sprintf(shape, float),
					"I32", fmt.Sprintf(shape, "i32"), "I64", fmt.Sprintf(shape, "i64"), "I1", fmt.Sprintf(shape, "i1"))
				var source strings.Builder
				var order []string
				for body := range bodies {
					fmt.Fprintf(&source, "func.func @op%d(%%a: f64, %%b0: f64) -> f64 {\n", len(order))
					first, second, end := "%a", "%b0", "return %wide : f64"
					if lane != "" {
						source.WriteString("%va = vector.broadcast %a : f64 to vector<2x2xf64>\n%vb = vector.broadcast %b0 : f64 to vector<2x2xf64>\n")
						first, second, end = "%va", "%vb", "%lane = vector.extract %wide["+lane+"] : f64 from vector<2x2xf64>\nreturn %lane : f64"
					}
					source.WriteString(resize("%x", first, shape, "f64", float) + resize("%y", second, shape, "f64", float) +
						types.Replace(body) + "\n" + resize("%wide", "%r", shape, float, "f64") + end + "\n}\n")
					order = append(order, body)
				}
				module := load(t, source.String(), nil)
				for i, body := range order {
					results, err := module.Call(fmt.Sprint("op", i), x, y)
					if err != nil {
						t.Fatal(err)
					}
					if got, want := results[0].(float64), bodies[body]; !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
						t.Errorf("%s\ngives %v, want %v", body, got, want)
					}
				}
			})
		}
	}
}

func TestEveryComplexOpOnEveryFloat(t *testing.T) {
	const z, w = 0.75 + 0.5i, 1.5 - 0.25i
	bodies := map[string]complex128{
		"%n = arith.constant 3 : i32\n%r = complex.powi %z, %n : C, i32":        z * z * z,
		"%a = complex.abs %z : C\n%r = complex.create %a, %a : C":               complex(cmplx.Abs(z), cmplx.Abs(z)),
		"%a = complex.angle %z : C\n%r = complex.create %a, %a : C":             complex(cmplx.Phase(z), cmplx.Phase(z)),
		"%same = complex.eq %z, %w : C\n%r = arith.select %same, %z, %w : C":    w,
		"%other = complex.neq %z, %w : C\n%r = arith.select %other, %z, %w : C": z,
	}
	for op, want := range map[string]complex128{
		"add %z, %w": z + w, "sub %z, %w": z - w, "mul %z, %w": z * w, "div %z, %w": z / w, "pow %z, %w": cmplx.Pow(z, w),
		"atan2 %z, %w": -1i * cmplx.Log((w+1i*z)/cmplx.Sqrt(w*w+z*z)), "neg %z": -z, "conj %z": cmplx.Conj(z),
		"exp %z": cmplx.Exp(z), "expm1 %z": cmplx.Exp(z) - 1, "log %z": cmplx.Log(z), "log1p %z": cmplx.Log(1 + z),
		"sin %z": cmplx.Sin(z), "cos %z": cmplx.Cos(z), "tan %z": cmplx.Tan(z), "tanh %z": cmplx.Tanh(z),
		"sqrt %z": cmplx.Sqrt(z), "rsqrt %z": 1 / cmplx.Sqrt(z), "sign %z": z / complex(cmplx.Abs(z), 0),
	} {
		bodies["%r = complex."+op+" : C"] = want
	}
	for float, tolerance := range floatTypes {
		t.Run(float, func(t *testing.T) {
			t.Parallel()
			var source strings.Builder
			var order []string
			for body := range bodies {
				fmt.Fprintf(&source, "func.func @op%d(%%p0: f64, %%p1: f64, %%p2: f64, %%p3: f64) -> (f64, f64) {\n", len(order))
				for i := range 4 {
					source.WriteString(resize(fmt.Sprint("%n", i), fmt.Sprintf("%%p%d", i), "%s", "f64", float))
				}
				source.WriteString(strings.ReplaceAll("%z = complex.create %n0, %n1 : C\n%w = complex.create %n2, %n3 : C\n"+body+
					"\n%re = complex.re %r : C\n%im = complex.im %r : C\n", "C", "complex<"+float+">"))
				source.WriteString(resize("%x", "%re", "%s", float, "f64") + resize("%y", "%im", "%s", float, "f64") + "return %x, %y : f64, f64\n}\n")
				order = append(order, body)
			}
			module := load(t, source.String(), nil)
			for i, body := range order {
				results, err := module.Call(fmt.Sprint("op", i), real(z), imag(z), real(w), imag(w))
				if err != nil {
					t.Fatal(err)
				}
				got, want := complex(results[0].(float64), results[1].(float64)), bodies[body]
				if !(cmplx.Abs(got-want) <= tolerance*cmplx.Abs(want)) {
					t.Errorf("%s\ngives %v, want %v", body, got, want)
				}
			}
		})
	}
}

// TestSmallFloats checks every code of every type: against MLIR's own reading of it as a constant, and by rounding each
// value, each midpoint and the points next to it.
func TestSmallFloats(t *testing.T) {
	for float, bits := range map[string]int{
		"f8E5M2": 8, "f8E4M3": 8, "f8E3M4": 8, "f8E4M3FN": 8, "f8E5M2FNUZ": 8, "f8E4M3FNUZ": 8, "f8E4M3B11FNUZ": 8,
		"f6E3M2FN": 6, "f6E2M3FN": 6, "f4E2M1FN": 4,
	} {
		t.Run(float, func(t *testing.T) {
			t.Parallel()
			var constants strings.Builder
			for code := range 1 << bits {
				fmt.Fprintf(&constants, "%%c%d = arith.constant 0x%02X : %s\n%%w%[1]d = arith.extf %%c%[1]d : %[3]s to f64\n", code, code, float)
				// MLIR does not fold the extension of a signalling NaN.
				fmt.Fprintf(&constants, "%%n%d = arith.cmpf uno, %%c%[1]d, %%c%[1]d : %s\n%%v%[1]d = arith.select %%n%[1]d, %%nan, %%w%[1]d : f64\n", code, float)
				fmt.Fprintf(&constants, "affine.store %%v%d, %%all[%[1]d] : memref<?xf64>\n", code)
			}
			folded := load(t, "func.func @values(%all: memref<?xf64>) {\n%nan = arith.constant 0x7FF8000000000000 : f64\n"+constants.String()+"return }",
				&mlirjit.CompileOptions{Pipeline: "canonicalize, lower-affine, convert-to-llvm, reconcile-unrealized-casts"})
			values := make([]float64, 1<<bits)
			view, _ := mlirjit.View(values, len(values))
			if _, err := folded.Call("values", view); err != nil {
				t.Fatal(err)
			}

			module := load(t, strings.NewReplacer("F", float, "I", fmt.Sprint("i", bits)).Replace(`
				func.func @decode(%code: i32) -> f64 {
					%narrow = arith.trunci %code : i32 to I
					%small = arith.bitcast %narrow : I to F
					%x = arith.extf %small : F to f64
					return %x : f64
				}
				func.func @encode(%x: f64) -> i32 {
					%small = arith.truncf %x : f64 to F
					%narrow = arith.bitcast %small : F to I
					%code = arith.extui %narrow : I to i32
					return %code : i32
				}`), nil)
			decode, _ := mlirjit.Func[func(int32) (float64, error)](module, "decode")
			encode, _ := mlirjit.Func[func(float64) (int32, error)](module, "encode")
			expect := func(x float64, want int) {
				t.Helper()
				if got, err := encode(x); err != nil || int(got) != want {
					t.Errorf("%v rounds to code %#x (%v), want %#x", x, got, err, want)
				}
			}
			hasNaN := false
			for code, value := range values {
				if got, err := decode(int32(code)); err != nil || fmt.Sprint(got) != fmt.Sprint(value) {
					t.Errorf("code %#x is %v (%v), want %v", code, got, err, value)
				}
				if math.IsNaN(value) {
					hasNaN = true
					continue
				}
				expect(value, code)
				if next := code + 1; next%(len(values)/2) != 0 && math.Abs(values[next]) < math.Inf(1) {
					middle := (value + values[next]) / 2
					expect(math.Nextafter(middle, value), code)
					expect(middle, code+code%2)
					expect(math.Nextafter(middle, values[next]), next)
				}
			}
			if code, _ := encode(math.NaN()); hasNaN != math.IsNaN(values[code]) {
				t.Errorf("NaN becomes %v", values[code])
			}
			if code, _ := encode(1e9); hasNaN && math.Abs(values[code]) < math.Inf(1) || !hasNaN && int(code) != len(values)/2-1 {
				t.Errorf("an overflow becomes %v", values[code])
			}
		})
	}
}
