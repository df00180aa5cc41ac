package tune_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
)

// A formula is a body of two inputs, %x and %y, and an output, %z, in MLIR and in Go. In the text, IN and OUT stand for
// the element types.
type formula[In, Out number] struct {
	text  string
	apply func(x, y In, z Out) Out
}

// A term is a multiple of one loop's counter.
type term struct{ loop, factor int }

// An array is one operand of a problem.
type array struct {
	subscripts     [][]term
	shape, strides []int
	typ            string
}

// A problem is one linalg.generic, with the sizes and the layouts to run it on.
type problem struct {
	extents []int
	arrays  []array
	// fills says that the output is filled with 3 first.
	tensors, fills bool
	options        mlirjit.CompileOptions
}

// drawProblem takes the subscripts of the inputs and the output, as in "i k; k j; i j" or "2i+r; r; i", and the largest
// extent of each loop in alphabetical order.
func drawProblem(t *rapid.T, pattern string, largest ...int) *problem {
	names := slices.Compact(slices.Sorted(slices.Values(strings.Split(strings.Map(func(r rune) rune {
		if r < 'a' {
			return -1
		}
		return r
	}, pattern), ""))))
	p := &problem{
		tensors: rapid.Bool().Draw(t, "tensors"), fills: rapid.Bool().Draw(t, "fills"),
		options: mlirjit.CompileOptions{CPU: rapid.SampledFrom(cpus()).Draw(t, "cpu"), StrictFP: rapid.Bool().Draw(t, "strict")},
	}
	// Rapid favours small numbers, and those would leave most ops to the plain loops.
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "sizes"), 0))
	dynamic, allStatic := make([]bool, len(names)), random.IntN(2) == 0
	for loop := range names {
		extent := 1 + random.IntN(largest[loop])
		switch choice := random.IntN(40); {
		case choice == 0 && !strings.ContainsAny(pattern, "+23"):
			extent = 0
		case choice < 4:
			extent = 1
		case choice < 10:
			extent = (extent + 15) &^ 15
			extent = min(extent, largest[loop])
		}
		p.extents, dynamic[loop] = append(p.extents, extent), !allStatic && random.IntN(3) > 0
	}
	for operand := range strings.SplitSeq(pattern, ";") {
		var a array
		for subscript := range strings.FieldsSeq(operand) {
			var terms []term
			size, isDynamic := 1, false
			for text := range strings.SplitSeq(subscript, "+") {
				loop := slices.Index(names, text[len(text)-1:])
				factor, _ := strconv.Atoi(text[:len(text)-1])
				terms = append(terms, term{loop, max(factor, 1)})
				size, isDynamic = size+max(factor, 1)*(p.extents[loop]-1), isDynamic || dynamic[loop]
			}
			a.subscripts, a.shape = append(a.subscripts, terms), append(a.shape, size)
			a.typ += spell(size, isDynamic) + "x"
		}
		p.layOut(&a, random)
		p.arrays = append(p.arrays, a)
	}
	return p
}

func spell(n int, dynamic bool) string {
	if dynamic {
		return "?"
	}
	return strconv.Itoa(n)
}

// layOut chooses row-major order, or else gaps and perhaps another order of the axes.
func (p *problem) layOut(a *array, random *rand.Rand) {
	order, gap, stride := make([]int, len(a.shape)), 0, 1
	for i := range order {
		order[i] = len(order) - 1 - i
	}
	strided := !p.tensors && random.IntN(2) == 0 && len(order) > 0
	if strided {
		gap, stride = random.IntN(4), 1+random.IntN(6)/4*random.IntN(3)
		if random.IntN(3) == 0 {
			order = random.Perm(len(order))
		}
	}
	a.strides = make([]int, len(order))
	for _, axis := range order {
		a.strides[axis], stride = stride, stride*(max(a.shape[axis], 1)+gap)
	}
	switch {
	case p.tensors:
		a.typ = "tensor<" + a.typ + "ELEM>"
	case strided:
		var texts []string
		hides := random.IntN(3)
		for _, stride := range a.strides {
			texts = append(texts, spell(stride, hides == 2 || hides == 1 && stride > 1))
		}
		a.typ = "memref<" + a.typ + "ELEM, strided<[" + strings.Join(texts, ", ") + "], offset: ?>>"
	default:
		a.typ = "memref<" + a.typ + "ELEM>"
	}
}

func typeName[T number]() string {
	return strings.NewReplacer("float", "f", "int", "i").Replace(fmt.Sprintf("%T", T(0)))
}

func (p *problem) source(body, in, out string) string {
	var loops, iterators, maps, types []string
	for loop := range p.extents {
		loops, iterators = append(loops, fmt.Sprint("d", loop)), append(iterators, `"reduction"`)
	}
	for i, a := range p.arrays {
		var subscripts []string
		for _, terms := range a.subscripts {
			var sum []string
			for _, t := range terms {
				if sum = append(sum, fmt.Sprintf("d%d * %d", t.loop, t.factor)); i == 2 {
					iterators[t.loop] = `"parallel"`
				}
			}
			subscripts = append(subscripts, strings.Join(sum, " + "))
		}
		maps = append(maps, fmt.Sprintf("affine_map<(%s) -> (%s)>", strings.Join(loops, ", "), strings.Join(subscripts, ", ")))
		types = append(types, strings.Replace(a.typ, "ELEM", []string{"IN", "IN", "OUT"}[i], 1))
	}
	output, fill, bind, yields, returned := "%c", "", "", "", ""
	if p.tensors {
		bind, yields, returned = "%r = ", " -> "+types[2], " %r : "+types[2]
	}
	if p.fills {
		fill = "%n = arith.constant 3" + map[byte]string{'f': ".0"}[out[0]] + " : OUT\n"
		if p.tensors {
			fill, output = fill+"%filled = ", "%filled"
		}
		fill += "linalg.fill ins(%n : OUT) outs(%c : " + types[2] + ")" + yields
	}
	return strings.NewReplacer("IN", in, "OUT", out).Replace(fmt.Sprintf(`func.func @f(%%a: %[1]s, %%b: %[2]s, %%c: %[3]s)%[4]s {
%[5]s
%[6]slinalg.generic {indexing_maps = [%[7]s], iterator_types = [%[8]s]} ins(%%a, %%b : %[1]s, %[2]s) outs(%[9]s : %[3]s) {
^body(%%x: IN, %%y: IN, %%z: OUT):
%[10]s
linalg.yield %%w : OUT
}%[4]s
return%[11]s
}`, types[0], types[1], types[2], yields, fill, bind, strings.Join(maps, ", "), strings.Join(iterators, ", "), output, body, returned))
}

// guarded gives a's elements, which end where readable memory does. Unless the order of sums is fixed, the values are
// small integers, whose sums are exact in any order.
func guarded[T number](t *rapid.T, a array, random *rand.Rand, exact bool) ([]T, mlirjit.MemRef[T]) {
	length := 1
	for i, size := range a.shape {
		length += max(size-1, 0) * a.strides[i]
	}
	page, bytes := unix.Getpagesize(), length*int(unsafe.Sizeof(T(0)))
	end := (bytes + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[end:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	data, isFloat := unsafe.Slice((*T)(unsafe.Pointer(&memory[end-bytes])), length), typeName[T]()[0] == 'f'
	for i := range data {
		switch {
		case !isFloat:
			data[i] = T(random.IntN(256) - 128)
		case exact:
			data[i] = T(random.IntN(9) - 4)
		default:
			data[i] = T(random.NormFloat64())
		}
	}
	if isFloat && random.IntN(4) == 0 {
		data[random.IntN(length)] = T([]float64{math.Inf(1), math.Inf(-1), math.NaN()}[random.IntN(3)])
	}
	m, err := mlirjit.StridedView(data, a.shape, a.strides)
	if err != nil {
		t.Fatal(err)
	}
	return data, m
}

// eachPoint gives the offset into each array at every point, in the order of the plain loops.
func (p *problem) eachPoint(visit func(at [3]int)) {
	steps := make([][3]int, len(p.extents))
	for i, a := range p.arrays {
		for axis, terms := range a.subscripts {
			for _, t := range terms {
				steps[t.loop][i] += t.factor * a.strides[axis]
			}
		}
	}
	var walk func(loop int, at [3]int)
	walk = func(loop int, at [3]int) {
		if loop == len(steps) {
			visit(at)
			return
		}
		for range p.extents[loop] {
			walk(loop+1, at)
			at = [3]int{at[0] + steps[loop][0], at[1] + steps[loop][1], at[2] + steps[loop][2]}
		}
	}
	walk(0, [3]int{})
}

func (a array) eachElement(axis, at int, visit func(at int)) {
	if axis == len(a.shape) {
		visit(at)
		return
	}
	for i := range a.shape[axis] {
		a.eachElement(axis+1, at+i*a.strides[axis], visit)
	}
}

// check compares all of the output's memory, gaps included, with what plain Go loops leave there.
func check[In, Out number](t *rapid.T, p *problem, f formula[In, Out]) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "data"), 0))
	x, xView := guarded[In](t, p.arrays[0], random, !p.options.StrictFP)
	y, yView := guarded[In](t, p.arrays[1], random, !p.options.StrictFP)
	got, zView := guarded[Out](t, p.arrays[2], random, !p.options.StrictFP)

	want := slices.Clone(got)
	if p.fills {
		p.arrays[2].eachElement(0, 0, func(at int) { want[at] = 3 })
	}
	p.eachPoint(func(at [3]int) { want[at[2]] = f.apply(x[at[0]], y[at[1]], want[at[2]]) })

	source := p.source(f.text, typeName[In](), typeName[Out]())
	threads := rapid.SampledFrom([]int{1, 2, 3, 8}).Draw(t, "threads")
	results := call(t, compile(t, source, p.options), threads, "f", xView, yView, zView)
	if p.tensors {
		if got = results[0].(mlirjit.MemRef[Out]).Data(); slices.Contains(p.arrays[2].shape, 0) {
			want = nil
		}
	}
	expectSame(t, got, want, fmt.Sprintf("%s\n%+v", source, *p))
}
