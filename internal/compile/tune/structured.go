package tune

import (
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// tinyPoints is the size of the smallest static op that repays the time it takes to compile a kernel for it.
const tinyPoints = 1024

// structured is what a linalg op computes, on tensors or on buffers, whatever its name.
type structured struct {
	op    mlir.Op
	loops int
	// operands ends with the outputs, one for each of results.
	operands []operand
	results  []*kernel.Expr
}

// operand is a tensor or memref with its subscripts, or a scalar. With no value it stands for its one subscript.
type operand struct {
	value mlir.Value
	at    []mlir.Linear
}

func (o operand) isCounter() bool { return o.value.IsNull() }
func (o operand) isShaped() bool  { return !o.isCounter() && o.value.Type().IsShaped() }

func (o operand) elem() kernel.Type {
	if o.isCounter() {
		return kernel.Index
	}
	return elemOf(o.value.Type())
}

func (o operand) equal(other operand) bool {
	return o.value == other.value && sameSubscripts(o.at, other.at)
}

func (o operand) follows(loop int) bool {
	return slices.ContainsFunc(o.at, func(l mlir.Linear) bool { return l.Factors[loop] != 0 })
}

// isWhole reports whether an output's subscripts reach all of its elements.
func (o operand) isWhole() bool {
	for dim, l := range o.at {
		loop := loopOf(l)
		if loop < 0 && o.value.Type().Shape()[dim] != 1 ||
			loop >= 0 && slices.ContainsFunc(o.at[:dim], func(l mlir.Linear) bool { return loopOf(l) == loop }) {
			return false
		}
	}
	return true
}

func sameSubscripts(x, y []mlir.Linear) bool {
	return slices.EqualFunc(x, y, func(x, y mlir.Linear) bool { return x.Constant == y.Constant && slices.Equal(x.Factors, y.Factors) })
}

func elemOf(t mlir.Type) kernel.Type { return kernel.Type(t.Elem().String()) }

// alone is the subscript that is just one loop's counter.
func alone(loop, loops int) mlir.Linear {
	l := mlir.Linear{Factors: make([]int64, loops)}
	l.Factors[loop] = 1
	return l
}

func identity(loops int) (subscripts []mlir.Linear) {
	for loop := range loops {
		subscripts = append(subscripts, alone(loop, loops))
	}
	return subscripts
}

// loopOf is the inverse of alone, and -1 for any other subscript.
func loopOf(l mlir.Linear) int {
	loop := slices.Index(l.Factors, 1)
	if loop < 0 || l.Constant != 0 || !l.Plus(-1, alone(loop, len(l.Factors))).IsConstant() {
		return -1
	}
	return loop
}

func isLinalg(name string) bool {
	return strings.HasPrefix(name, "linalg.") && name != "linalg.yield" && name != "linalg.index"
}

// readStructured reads a linalg op or a memref.copy. It fails for what kernels cannot do.
func readStructured(op mlir.Op) (*structured, bool) {
	if op.Is("memref.copy") {
		return readCopy(op)
	}
	if op.IsNull() || !isLinalg(op.Name()) {
		return nil, false
	}
	maps, loops, ok := op.IndexingMaps()
	if !ok || len(maps) != len(op.Operands()) {
		return nil, false
	}
	s := &structured{op: op, loops: loops}
	var own []operand
	for i, v := range op.Operands() {
		own = append(own, operand{v, maps[i]})
	}
	return s, s.readBody(own) && s.supported()
}

func readCopy(op mlir.Op) (*structured, bool) {
	from, to := op.Operand(0), op.Operand(1)
	s := &structured{op: op, loops: len(to.Type().Shape())}
	s.operands = []operand{{from, identity(s.loops)}, {to, identity(s.loops)}}
	s.results = []*kernel.Expr{{Op: kernel.Read, Type: s.operands[0].elem()}}
	return s, s.supported()
}

// readBody fills in the results and the operands: first what the body takes from elsewhere, then the op's own.
func (s *structured) readBody(own []operand) bool {
	body, exprs := s.op.Body(), map[mlir.Value]*kernel.Expr{}
	read := func(o operand) *kernel.Expr {
		s.operands = append(s.operands, o)
		return &kernel.Expr{Op: kernel.Read, Type: o.elem(), Operand: len(s.operands) - 1}
	}
	args := body.Args()
	for i, arg := range args {
		exprs[arg] = &kernel.Expr{Op: kernel.Read, Type: own[i].elem()}
	}
	for _, op := range body.Ops() {
		var inputs []*kernel.Expr
		for _, v := range op.Operands() {
			switch {
			case v.Type().IsShaped():
				return false
			case v.Def().Is("arith.constant"):
				exprs[v] = constantOf(v.Def().Attr("value"), v.Type())
			case exprs[v] == nil:
				exprs[v] = read(operand{value: v})
			}
			inputs = append(inputs, exprs[v])
		}
		switch {
		case op.Is("linalg.yield"):
			s.results = inputs
		case op.Is("linalg.index"):
			exprs[op.Result(0)] = read(operand{at: []mlir.Linear{alone(int(op.Attr("dim").Int()), s.loops)}})
		case op.Is("arith.constant"):
		case (op.Dialect() == "arith" || op.Dialect() == "math") && len(op.Results()) == 1:
			exprs[op.Result(0)] = &kernel.Expr{Op: op.Name(), Type: elemOf(op.Result(0).Type()), Args: inputs, Text: attributesOf(op)}
		default:
			return false
		}
	}
	for i, arg := range args {
		exprs[arg].Operand = len(s.operands) + i
	}
	s.operands = append(s.operands, own...)
	return len(s.results) > 0
}

func constantOf(value mlir.Attr, t mlir.Type) *kernel.Expr {
	literal, _, _ := strings.Cut(value.String(), " : ")
	return &kernel.Expr{Op: kernel.Constant, Type: elemOf(t), Text: literal}
}

// attributesOf spells the attributes that give an arith or math op its meaning.
func attributesOf(op mlir.Op) string {
	var entries []string
	for _, name := range []string{"predicate", "roundingmode", "fastmath"} {
		if text := op.Attr(name).String(); text != "" && !strings.HasSuffix(text, "<none>") {
			entries = append(entries, name+" = "+text)
		}
	}
	if entries == nil {
		return ""
	}
	return "<{" + strings.Join(entries, ", ") + "}>"
}

func (s *structured) supported() bool {
	ok := true
	kernel.Walk(s.results, func(e *kernel.Expr) { ok = ok && e.Type.Size() > 0 })
	for _, o := range s.operands {
		ok = ok && o.elem().Size() > 0 && (!o.isShaped() || isPlain(o.value.Type()))
	}
	// Each output must have an element of its own for each point of the same loops.
	for _, out := range s.outputs() {
		for loop := range s.loops {
			ok = ok && out.follows(loop) != s.reduces(loop)
		}
		ok = ok && !slices.ContainsFunc(out.at, func(l mlir.Linear) bool { return loopOf(l) < 0 && !l.IsConstant() })
	}
	return ok && s.bounded()
}

// isPlain reports whether t is a dense tensor, or a strided memref in ordinary memory.
func isPlain(t mlir.Type) bool {
	switch {
	case !t.IsRanked() || t.IsVector():
		return false
	case t.IsTensor():
		return t.Encoding().IsNull()
	}
	_, _, strided := t.Strides()
	return strided && t.MemorySpace().IsNull()
}

func (s *structured) firstOutput() int   { return len(s.operands) - len(s.results) }
func (s *structured) outputs() []operand { return s.operands[s.firstOutput():] }

func (s *structured) reduces(loop int) bool { return !s.outputs()[0].follows(loop) }

func (s *structured) anyLoop(test func(loop int) bool) bool {
	for loop := range s.loops {
		if test(loop) {
			return true
		}
	}
	return false
}

// bound finds the dimension of an operand that is as long as a loop: a static one, or else the first.
func (s *structured) bound(loop int) (v mlir.Value, dim int) {
	for _, o := range s.operands {
		for i, l := range o.at {
			if !o.isShaped() || loopOf(l) != loop {
				continue
			}
			if o.value.Type().Shape()[i] != mlir.Dynamic {
				return o.value, i
			}
			if v.IsNull() {
				v, dim = o.value, i
			}
		}
	}
	return v, dim
}

// bounded reports whether the operands tell the length of every loop.
func (s *structured) bounded() bool {
	return !s.anyLoop(func(loop int) bool { v, _ := s.bound(loop); return v.IsNull() })
}

// extent is the length of a loop, or mlir.Dynamic.
func (s *structured) extent(loop int) int64 {
	v, dim := s.bound(loop)
	return v.Type().Shape()[dim]
}

// tiny reports whether the op is known to have so few points that plain loops are best.
func (s *structured) tiny() bool {
	points := int64(1)
	for loop := range s.loops {
		extent := s.extent(loop)
		if extent == mlir.Dynamic {
			extent = tinyPoints
		}
		points = min(tinyPoints, points*min(tinyPoints, extent))
	}
	return points < tinyPoints
}
