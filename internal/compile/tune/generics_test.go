package tune_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	// Go passes these, and the others are made inside the function.
	passedTypes = []string{"f32", "f32", "f64", "i8", "i16", "i32", "i64"}
	allTypes    = append([]string{"f32", "f32", "f16", "bf16", "i1"}, passedTypes...)
)

func isFloat(elem string) bool { return strings.Contains(elem, "f") }

func bits(elem string) (n int) {
	_, _ = fmt.Sscan(strings.TrimLeft(elem, "bfi"), &n)
	return n
}

// A tree writes linalg.generic ops with random maps and bodies, each computing an operand of a later one.
type tree struct {
	*rand.Rand
	params []parameter
	text   strings.Builder
	values int
}

type value struct{ name, elem string }

func (g *tree) op(elem, format string, args ...any) value {
	g.values++
	fmt.Fprintf(&g.text, "%%n%d = %s\n", g.values, fmt.Sprintf(format, args...))
	return value{fmt.Sprint("%n", g.values), elem}
}

// convert takes a float to an integer by its bits, since any other way is undefined for some.
func (g *tree) convert(v value, to string) value {
	cast := func(op, to string) value { return g.op(to, "arith.%s %s : %s to %s", op, v.name, v.elem, to) }
	switch {
	case v.elem == to:
		return v
	case isFloat(v.elem) && !isFloat(to):
		number := g.op("i1", "arith.cmpf ord, %s, %[1]s : %s", v.name, v.elem)
		whole := cast("bitcast", fmt.Sprint("i", bits(v.elem)))
		return g.convert(g.op(whole.elem, "arith.select %s, %s, %s : %s", number.name, whole.name, g.convert(number, whole.elem).name, whole.elem), to)
	case isFloat(v.elem) && bits(v.elem) == bits(to):
		return g.convert(cast("extf", "f32"), to)
	case isFloat(v.elem):
		return cast(map[bool]string{true: "extf", false: "truncf"}[bits(v.elem) < bits(to)], to)
	case isFloat(to):
		return cast(oneOf(g.Rand, "sitofp", "uitofp"), to)
	case bits(v.elem) < bits(to):
		return cast(oneOf(g.Rand, "extsi", "extui"), to)
	}
	return cast("trunci", to)
}

func (g *tree) combine(x, y value) value {
	ops := []string{"addi", "addi", "muli", "subi", "xori", "andi", "ori", "maxsi", "minui"}
	if isFloat(x.elem) {
		ops = []string{"addf", "addf", "mulf", "mulf", "subf", "divf", "maximumf", "minimumf"}
	}
	return g.op(x.elem, "arith.%s %s, %s : %s", oneOf(g.Rand, ops...), x.name, g.convert(y, x.elem).name, x.elem)
}

// subscript gives an affine expression of loops with these extents, and a size that it stays within.
func (g *tree) subscript(extents []int) (string, int) {
	i, j, slack := g.IntN(len(extents)), g.IntN(len(extents)), g.IntN(3)
	switch g.IntN(5) {
	case 0:
		return fmt.Sprint(slack), slack + 1 + g.IntN(2)
	case 1:
		return fmt.Sprintf("%d - d%d", extents[i]-1, i), extents[i] + slack
	case 2:
		return fmt.Sprintf("d%d * 2 + %d", i, slack), 2*extents[i] - 1 + slack
	case 3:
		return fmt.Sprintf("d%d + d%d", i, j), extents[i] + extents[j] - 1 + slack
	}
	return fmt.Sprint("d", i), extents[i]
}

func (g *tree) tensorType(elem string, shape []int) parameter {
	return parameter{kind: "tensor", elem: elem, shape: shape, dynamic: make([]bool, len(shape))}
}

// tensor writes the computation of a tensor of type p, and gives its name.
func (g *tree) tensor(p parameter, depth int) string {
	points := 1
	for _, size := range p.shape {
		points *= size
	}
	if (depth <= 0 || points > 100_000) && slices.Contains(passedTypes, p.elem) {
		g.params = append(g.params, p)
		return fmt.Sprint("%a", len(g.params)-1)
	}
	extents, iterators := make([]int, len(p.shape)), slices.Repeat([]string{`"parallel"`}, len(p.shape))
	var outputAt, loops []string
	for dim, loop := range g.Perm(len(extents)) {
		extents[loop], outputAt = p.shape[dim], append(outputAt, fmt.Sprint("d", loop))
	}
	for len(extents) == 0 || points < 30_000 && g.IntN(3) == 0 {
		extent := 1 + g.IntN(min(oneOf(g.Rand, 1, 4, 100, 5000), 100_000/points))
		extents, iterators, points = append(extents, extent), append(iterators, `"reduction"`), points*extent
	}
	for loop := range extents {
		loops = append(loops, fmt.Sprint("d", loop))
	}
	mapOf := func(at []string) string {
		return fmt.Sprintf("affine_map<(%s) -> (%s)>", strings.Join(loops, ", "), strings.Join(at, ", "))
	}

	var names, types, maps, scalars []string
	var reads []value
	add := func(name string, p parameter, at []string) {
		g.values++
		reads = append(reads, value{fmt.Sprint("%n", g.values), p.elem})
		names, types, maps = append(names, name), append(types, p.String()), append(maps, mapOf(at))
		scalars = append(scalars, reads[len(reads)-1].name+": "+p.elem)
	}
	for input := range 1 + g.IntN(3) {
		var at []string
		var shape []int
		room := 100_000
		for _, loop := range g.Perm(len(extents)) {
			text, size := loops[loop], extents[loop]
			// The first input gives the reducing loops their lengths.
			if free := input > 0 || loop < len(p.shape); free && g.IntN(6) == 0 {
				continue
			} else if free && g.IntN(3) == 0 && points < 20_000 {
				text, size = g.subscript(extents)
			}
			if room /= size; room == 0 && (input > 0 || loop < len(p.shape)) {
				continue
			}
			at, shape = append(at, text), append(shape, size)
		}
		in := g.tensorType(oneOf(g.Rand, p.elem, oneOf(g.Rand, allTypes...)), shape)
		if depth <= 0 {
			in.elem = oneOf(g.Rand, passedTypes...)
		}
		add(g.tensor(in, depth-1-g.IntN(2)), in, at)
	}
	start, inputs := g.op(p.elem, "arith.constant dense<%s> : %v", map[bool]string{true: "1.0", false: "1"}[isFloat(p.elem)], p).name, len(names)
	if depth > 0 && g.IntN(3) == 0 {
		start = g.tensor(p, depth-1)
	}
	add(start, p, outputAt)

	result := g.op(p.elem, "linalg.generic {indexing_maps = [%s], iterator_types = [%s]} ins(%s : %s) outs(%s : %v) {\n^body(%s):",
		strings.Join(maps, ", "), strings.Join(iterators, ", "), strings.Join(names[:inputs], ", "), strings.Join(types[:inputs], ", "),
		start, p, strings.Join(scalars, ", "))
	total := g.convert(reads[0], p.elem)
	for _, read := range reads[1:inputs] {
		total = g.combine(total, read)
	}
	if g.IntN(5) == 0 {
		total = g.combine(total, g.op("i32", "arith.index_cast %s : index to i32", g.op("index", "linalg.index %d : index", g.IntN(len(loops))).name))
	}
	if len(extents) > len(p.shape) || g.IntN(4) == 0 {
		total = g.combine(reads[inputs], total)
	}
	fmt.Fprintf(&g.text, "linalg.yield %s : %s\n} -> %v\n", total.name, p.elem, p)
	return result.name
}

func TestAnyMapsAndBodiesKeepTheirBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &tree{Rand: seeded(t)}
		shape := oneOf(g.Rand, []int{}, []int{1 + g.IntN(90)}, []int{1024 + g.IntN(999)}, []int{20 + g.IntN(60), 20 + g.IntN(60)},
			[]int{200 + g.IntN(100), 300 + g.IntN(30)}, []int{1 + g.IntN(4), 20 + g.IntN(30), 20 + g.IntN(30)})
		p := g.tensorType(oneOf(g.Rand, passedTypes...), shape)
		result := g.tensor(p, 3)
		expectPlainResults(t, g.Rand, g.params, p.String(), fmt.Sprintf("%sreturn %s : %v", &g.text, result, p), true)
	})
}
