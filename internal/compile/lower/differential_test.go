package lower_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// matrix is a tensor of the generated program beside its value. Arithmetic on i32 wraps as Go's does, and gives one
// answer in any order, so that tuned and threaded code must match to the bit.
type matrix struct {
	name       string
	rows, cols int
	dynamic    bool
	data       []int32
}

func (m matrix) at(i, j int) int32 { return m.data[i*m.cols+j] }

func (m matrix) typ() string {
	if m.dynamic {
		return "tensor<?x?xi32>"
	}
	return fmt.Sprintf("tensor<%dx%dxi32>", m.rows, m.cols)
}

type generator struct {
	*rand.Rand
	functions, body strings.Builder
	values          []matrix
	names           int
	dynamic         bool
}

func (g *generator) size() int { return []int{0, 1, 1, 2, 3, 5, 8, 17, 33, 64, 131}[g.IntN(11)] }

// define adds the op that text spells, in which $R is its result, $T its type and $E an empty tensor of that type.
func (g *generator) define(rows, cols int, element func(i, j int) int32, text string, args ...any) matrix {
	g.names++
	m := matrix{name: fmt.Sprintf("%%v%d", g.names), rows: rows, cols: cols, dynamic: g.dynamic}
	for i := range rows * cols {
		m.data = append(m.data, element(i/cols, i%cols))
	}
	sizes := ""
	if m.dynamic {
		sizes = "$R.rows, $R.cols"
	}
	text = fmt.Sprintf("$R.rows = func.call @opaque%d() : () -> index\n$R.cols = func.call @opaque%d() : () -> index\n$E = tensor.empty(%s) : $T\n",
		rows, cols, sizes) + fmt.Sprintf(text, args...) + "\n"
	for _, n := range []int{rows, cols} {
		if f := fmt.Sprintf("func.func private @opaque%d() -> index { %%n = arith.constant %[1]d : index\nreturn %%n : index }\n", n); !strings.Contains(g.functions.String(), f) {
			g.functions.WriteString(f)
		}
	}
	g.body.WriteString(strings.NewReplacer("$R", m.name, "$T", m.typ(), "$E", m.name+".empty").Replace(text))
	g.values = append(g.values, m)
	return m
}

// shaped returns a tensor of that shape: one that exists, so that buffers are shared, or a new one.
func (g *generator) shaped(rows, cols int) matrix {
	if i := slices.IndexFunc(g.values, func(m matrix) bool { return m.rows == rows && m.cols == cols && g.IntN(3) > 0 }); i >= 0 {
		return g.values[i]
	}
	p, q := g.Int32N(19)-9, g.Int32N(19)-9
	if g.IntN(4) == 0 {
		return g.define(rows, cols, func(int, int) int32 { return p },
			"$R.x = arith.constant %d : i32\n$R = linalg.fill ins($R.x : i32) outs($E : $T) -> $T", p)
	}
	return g.define(rows, cols, func(i, j int) int32 { return p*int32(i) + q ^ int32(j) }, `$R = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]} outs($E : $T) {
		^bb0(%%old: i32):
			%%i = linalg.index 0 : index
			%%j = linalg.index 1 : index
			%%a = arith.index_cast %%i : index to i32
			%%b = arith.index_cast %%j : index to i32
			%%p = arith.constant %d : i32
			%%q = arith.constant %d : i32
			%%c = arith.muli %%p, %%a : i32
			%%d = arith.addi %%c, %%q : i32
			%%e = arith.xori %%d, %%b : i32
			linalg.yield %%e : i32
		} -> $T`, p, q)
}

func (g *generator) step() {
	a := g.values[g.IntN(len(g.values))]
	b := g.shaped(a.rows, a.cols)
	switch g.IntN(10) {
	case 0:
		g.define(a.rows, a.cols, func(i, j int) int32 { return a.at(i, j) * b.at(i, j) }, "$R = arith.muli %s, %s : $T", a.name, b.name)
	case 1:
		g.define(a.rows, a.cols, func(i, j int) int32 { return max(a.at(i, j), b.at(i, j)) },
			"$R = linalg.max ins(%s, %s : $T, $T) outs(%[1]s : $T) -> $T", a.name, b.name)
	case 2:
		g.define(a.cols, a.rows, func(i, j int) int32 { return a.at(j, i) },
			"$R = linalg.transpose ins(%s : %s) outs($E : $T) permutation = [1, 0]", a.name, a.typ())
	case 3:
		right := g.shaped(a.cols, g.size())
		start := g.shaped(a.rows, right.cols)
		g.define(a.rows, right.cols, func(i, j int) int32 {
			sum := start.at(i, j)
			for k := range a.cols {
				sum += a.at(i, k) * right.at(k, j)
			}
			return sum
		}, "$R = linalg.matmul ins(%s, %s : %s, %s) outs(%s : $T) -> $T", a.name, right.name, a.typ(), right.typ(), start.name)
	case 4:
		start := g.shaped(a.rows, 1)
		g.define(a.rows, 1, func(i, _ int) int32 {
			sum := start.at(i, 0)
			for k := range a.cols {
				sum += a.at(i, k)
			}
			return sum
		}, `$R = linalg.generic {indexing_maps = [#same, #column], iterator_types = ["parallel", "reduction"]} ins(%s : %s) outs(%s : $T) {
			^bb0(%%x: i32, %%sum: i32):
				%%s = arith.addi %%x, %%sum : i32
				linalg.yield %%s : i32
			} -> $T`, a.name, a.typ(), start.name)
	case 5:
		column := g.shaped(a.rows, 1)
		g.define(a.rows, a.cols, func(i, j int) int32 { return a.at(i, j) - column.at(i, 0) },
			`$R = linalg.generic {indexing_maps = [#same, #column, #same], iterator_types = ["parallel", "parallel"]} ins(%s, %s : $T, %s) outs($E : $T) {
			^bb0(%%x: i32, %%y: i32, %%old: i32):
				%%s = arith.subi %%x, %%y : i32
				linalg.yield %%s : i32
			} -> $T`, a.name, column.name, column.typ())
	case 6:
		top, sizes := g.IntN(a.rows/2+1), "$R.rows, $R.cols"
		rows, cols := a.rows-top, a.cols/2
		if !g.dynamic {
			sizes = fmt.Sprint(rows, ", ", cols)
		}
		if rows*cols > 0 {
			g.define(rows, cols, func(i, j int) int32 { return a.at(top+i, 2*j) },
				"$R = tensor.extract_slice %s[%d, 0] [%s] [1, 2] : %s to $T", a.name, top, sizes, a.typ())
		}
	case 7:
		g.define(a.rows+1, a.cols+2, func(i, j int) int32 {
			if i == 0 || j >= a.cols {
				return -7
			}
			return a.at(i-1, j)
		}, `$R = tensor.pad %s low[1, 0] high[0, 2] {
			^bb0(%%i: index, %%j: index):
				%%pad = arith.constant -7 : i32
				tensor.yield %%pad : i32
			} : %s to $T`, a.name, a.typ())
	case 8:
		turns := g.IntN(4)
		g.define(a.rows, a.cols, func(i, j int) int32 {
			x, y := a.at(i, j), b.at(i, j)
			for range turns {
				x, y = y, x+y
			}
			return x
		}, `$R.turns = arith.constant %d : index
			$R, $R.other = scf.for %%turn = %%c0 to $R.turns step %%c1 iter_args(%%x = %s, %%y = %s) -> ($T, $T) {
				%%sum = arith.addi %%x, %%y : $T
				scf.yield %%y, %%sum : $T, $T
			}`, turns, a.name, b.name)
	case 9:
		name, subtract := fmt.Sprint("@maybe", g.names), g.IntN(2) == 0
		g.functions.WriteString(strings.ReplaceAll("func.func private "+name+`(%go: i1, %x: $T, %y: $T) -> $T {
			%r = scf.if %go -> $T {
				%d = arith.subi %x, %y : $T
				scf.yield %d : $T
			} else {
				scf.yield %x : $T
			}
			return %r : $T
		}`+"\n", "$T", a.typ()))
		g.define(a.rows, a.cols, func(i, j int) int32 { return a.at(i, j) - int32(truth(subtract))*b.at(i, j) },
			"$R.go = arith.constant %t\n$R = func.call %s($R.go, %s, %s) : (i1, $T, $T) -> $T", subtract, name, a.name, b.name)
	}
}

// generate returns a program that prints a hash of some of its tensors, and what it must print.
func generate(seed uint64) (source, want string) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.dynamic = g.IntN(2) == 0
	g.shaped(g.size(), g.size())
	for range 8 {
		g.step()
	}
	for i, m := range g.values {
		if i < len(g.values)-1 && g.IntN(2) == 0 {
			continue
		}
		hash := int32(1)
		for _, x := range m.data {
			hash = 31*hash + x
		}
		want += fmt.Sprintln(hash)
		fmt.Fprintf(&g.body, "%s.any = tensor.cast %[1]s : %s to tensor<?x?xi32>\nfunc.call @hash(%[1]s.any) : (tensor<?x?xi32>) -> ()\n", m.name, m.typ())
	}
	return `#same = affine_map<(i, j) -> (i, j)>
		#column = affine_map<(i, j) -> (i, 0)>
		func.func private @hash(%t: tensor<?x?xi32>) {
			%c0 = arith.constant 0 : index
			%c1 = arith.constant 1 : index
			%one = arith.constant 1 : i32
			%factor = arith.constant 31 : i32
			%rows = tensor.dim %t, %c0 : tensor<?x?xi32>
			%cols = tensor.dim %t, %c1 : tensor<?x?xi32>
			%count = arith.muli %rows, %cols : index
			%hash = scf.for %k = %c0 to %count step %c1 iter_args(%h = %one) -> i32 {
				%i = arith.divui %k, %cols : index
				%j = arith.remui %k, %cols : index
				%x = tensor.extract %t[%i, %j] : tensor<?x?xi32>
				%scaled = arith.muli %h, %factor : i32
				%next = arith.addi %scaled, %x : i32
				scf.yield %next : i32
			}
			vector.print %hash : i32
			return
		}
		` + g.functions.String() + "func.func @main() {\n%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n" + g.body.String() + "return\n}\n", want
}

// TestGeneratedPrograms tries as many seeds as MLIRJIT_TEST_SEEDS says, or a quick number.
func TestGeneratedPrograms(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("MLIRJIT_TEST_SEEDS"))
	if err != nil {
		seeds = 40
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			source, want := generate(seed)
			for _, args := range [][]string{{"run", "-O0"}, {"run"}, {"run", "--threads", "1"}} {
				if got, status := command(t, source, args...); got != want || status != 0 {
					t.Fatalf("%s: status %d and\n%s\nwant\n%s\n%s", args, status, got, want, source)
				}
			}
			if report, status := command(t, source, "audit"); status != 0 {
				t.Errorf("the audit ended with %d:\n%s\n%s", status, report, source)
			}
		})
	}
}
