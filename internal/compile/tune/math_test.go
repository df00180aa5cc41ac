package tune_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
)

const errorBound = 4 // units in the last place

var references = map[string]func(float64) float64{
	// On amd64 the standard Exp overflows early, and Log is wrong for subnormals.
	"exp": func(x float64) float64 {
		if x > 709 {
			return math.Exp(x-1) * math.E
		}
		return math.Exp(x)
	},
	"log": func(x float64) float64 {
		if x < 0x1p-1022 {
			return math.Log(x*0x1p60) - 60*math.Ln2
		}
		return math.Log(x)
	},
	"tanh": math.Tanh, "erf": math.Erf,
}

func TestVectorMathKeepsItsBound(t *testing.T) {
	for _, cpu := range cpus() {
		checkMath(t, cpu, 24, -149, func(r *rand.Rand) float32 { return math.Float32frombits(r.Uint32()) })
		checkMath(t, cpu, 53, -1074, func(r *rand.Rand) float64 { return math.Float64frombits(r.Uint64()) })
	}
}

func checkMath[T float32 | float64](t *testing.T, cpu string, precision, leastExponent int, anyBits func(*rand.Rand) T) {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := []T{0, T(math.Copysign(0, -1)), 1, -1, T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN()), T(math.Ldexp(1, leastExponent))}
	for range 50_001 {
		inputs = append(inputs, anyBits(random), T(random.NormFloat64()), T(random.NormFloat64()*4), T(random.NormFloat64()*float64(leastExponent)/2))
	}
	var source strings.Builder
	for name := range references {
		source.WriteString(strings.NewReplacer("NAME", name, "T", "tensor<?x"+typeName[T]()+">").Replace(`
func.func @of_NAME(%x: T) -> T {
  %y = math.NAME %x : T
  return %y : T
}`))
	}
	program := compile(t, source.String(), mlirjit.CompileOptions{CPU: cpu})
	for name, reference := range references {
		worst := 0.0
		for i, got := range call(t, program, 2, "of_"+name, view(t, inputs, len(inputs)))[0].(mlirjit.MemRef[T]).Data() {
			want := reference(float64(inputs[i]))
			_, exponent := math.Frexp(want)
			units := math.Abs(float64(got)-want) / math.Ldexp(1, max(exponent-precision, leastExponent))
			switch {
			case same(got, T(want)):
			case i < 2 || want == 0 && inputs[i] == 1 || math.IsInf(float64(inputs[i]), 0) || !(units <= errorBound):
				t.Fatalf("on %q, %s(%T %v) is %v, want %v", cpu, name, got, inputs[i], got, want)
			default:
				worst = max(worst, units)
			}
		}
		t.Logf("on %q, %s of %s is off by at most %.2f units", cpu, name, typeName[T](), worst)
	}
}
