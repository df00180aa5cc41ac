package tune_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
)

// A parameter is an array, or a scalar if it has no kind.
type parameter struct {
	kind, elem string
	shape      []int
	dynamic    []bool
}

func (p parameter) String() string {
	if p.kind == "" {
		return p.elem
	}
	text := p.kind + "<"
	for i, size := range p.shape {
		text += spell(size, p.dynamic[i]) + "x"
	}
	return text + p.elem + ">"
}

// argument makes a value of p, whose memory ends where readable memory does.
func (p parameter) argument(t *rapid.T, random *rand.Rand, exact bool) any {
	a := array{shape: p.shape}
	(&problem{tensors: true}).layOut(&a, random)
	var m any
	switch p.elem {
	case "i8":
		_, m = guarded[int8](t, a, random, exact)
	case "i16":
		_, m = guarded[int16](t, a, random, exact)
	case "i32":
		_, m = guarded[int32](t, a, random, exact)
	case "i64":
		_, m = guarded[int64](t, a, random, exact)
	case "f32":
		_, m = guarded[float32](t, a, random, exact)
	case "f64":
		_, m = guarded[float64](t, a, random, exact)
	}
	if p.kind == "" {
		return elements(m).Index(0).Interface()
	}
	return m
}

func elements(memref any) reflect.Value {
	return reflect.ValueOf(memref).MethodByName("Data").Call(nil)[0]
}

func seeded(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// expectPlainResults makes a function of body, whose parameters are %a0, %a1 and so on, and compares its results and
// memrefs with those of the plain loops. Unless strict, the data are small integers, so body must not round those.
func expectPlainResults(t *rapid.T, random *rand.Rand, params []parameter, results, body string, strict bool) {
	var declared []string
	for i, p := range params {
		declared = append(declared, fmt.Sprintf("%%a%d: %v", i, p))
	}
	source := fmt.Sprintf("func.func @f(%s) -> (%s) {\n%s\n}", strings.Join(declared, ", "), results, body)
	cpu, threads, seed := oneOf(random, cpus()...), oneOf(random, 1, 2, 3, 8), random.Uint64()
	run := func(options mlirjit.CompileOptions) (outputs []any) {
		var args []any
		data := rand.New(rand.NewPCG(seed, 0))
		for _, p := range params {
			if args = append(args, p.argument(t, data, !strict)); p.kind == "memref" {
				outputs = append(outputs, args[len(args)-1])
			}
		}
		return append(outputs, call(t, compile(t, source, options), threads, "f", args...)...)
	}
	want := run(mlirjit.CompileOptions{OptLevel: mlirjit.O0})
	for i, got := range run(mlirjit.CompileOptions{CPU: cpu, StrictFP: strict}) {
		context := fmt.Sprintf("in output %d, on %q and %d threads, strict %v, shapes %#v, of\n%s", i, cpu, threads, strict, params, source)
		expectSame(t, numbers(elements(got)), numbers(elements(want[i])), context)
	}
}

// numbers keeps the bits that matter of any slice: an integer becomes its two halves.
func numbers(slice reflect.Value) (all []float64) {
	for _, v := range slice.Seq2() {
		if v.CanFloat() {
			all = append(all, v.Float())
		} else {
			all = append(all, float64(v.Int()>>32), float64(uint32(v.Int())))
		}
	}
	return all
}
