package kernel

import (
	"slices"
	"strings"
)

// Expr is a node of the graph that computes one point of a nest.
type Expr struct {
	// Op names an op of the arith or math dialect, or is one of the leaves below.
	Op   string
	Type Type
	Args []*Expr
	// Text is the op's attribute dictionary, or the literal of a Constant.
	Text string
	// Operand is the place of a Read among the nest's operands.
	Operand int
}

// The leaves.
const (
	Constant = "constant"
	Read     = "read"
)

// Walk visits each node under roots once, after its arguments.
func Walk(roots []*Expr, visit func(*Expr)) {
	seen := map[*Expr]bool{}
	var walk func(e *Expr)
	walk = func(e *Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		for _, arg := range e.Args {
			walk(arg)
		}
		visit(e)
	}
	for _, root := range roots {
		walk(root)
	}
}

// Substitute copies the graph under roots, with what replace gives in the place of each Read.
func Substitute(roots []*Expr, replace func(read *Expr) *Expr) []*Expr {
	copies := map[*Expr]*Expr{}
	Walk(roots, func(e *Expr) {
		if e.Op == Read {
			copies[e] = replace(e)
		} else {
			copies[e] = &Expr{Op: e.Op, Type: e.Type, Args: lookUp(copies, e.Args), Text: e.Text}
		}
	})
	return lookUp(copies, roots)
}

func lookUp[T any](table map[*Expr]T, exprs []*Expr) []T {
	found := make([]T, len(exprs))
	for i, e := range exprs {
		found[i] = table[e]
	}
	return found
}

// Reads reports whether any of roots depends on an operand.
func Reads(roots []*Expr, operand int) (found bool) {
	Walk(roots, func(e *Expr) { found = found || e.reads(operand) })
	return found
}

func (e *Expr) reads(operand int) bool { return e.Op == Read && e.Operand == operand }

// Cycles estimates the time of evaluating roots once.
func Cycles(roots []*Expr) (total int) {
	Walk(roots, func(e *Expr) {
		switch {
		case e.Op == Constant:
		case e.Op == "math.absf" || e.Op == "math.fma":
			total++
		case strings.HasPrefix(e.Op, "math."):
			total += 16
		case slices.Contains([]string{"arith.divf", "arith.divsi", "arith.divui", "arith.remsi", "arith.remui"}, e.Op):
			total += 6
		default:
			total++
		}
	})
	return total
}

// evaluate computes roots in vectors of lanes, or in scalars for 0.
func (b *Builder) evaluate(roots []*Expr, lanes int, read func(operand int) Value) []Value {
	values := map[*Expr]Value{}
	Walk(roots, func(e *Expr) {
		switch e.Op {
		case Constant:
			values[e] = b.constant(e.Text, e.Type.computed(), lanes)
		case Read:
			values[e] = read(e.Operand)
		default:
			values[e] = b.apply(e, lookUp(values, e.Args)...)
		}
	})
	return lookUp(values, roots)
}

// apply writes e's own op, with args for its arguments.
func (b *Builder) apply(e *Expr, args ...Value) Value {
	to, lanes := e.Type.computed(), args[0].lanes
	if e.Op == "arith.index_cast" || e.Op == "arith.index_castui" {
		switch {
		case args[0].elem == to:
			return args[0]
		case to != i64:
			return b.convert("llvm.trunc", args[0], to)
		case e.Op == "arith.index_cast":
			return b.convert("llvm.sext", args[0], to)
		}
		return b.convert("llvm.zext", args[0], to)
	}
	if e.Op == "arith.cmpf" && args[0].elem == "bf16" {
		// For AVX-512, LLVM 22 fails to select a comparison of bf16 vectors whose result is widened.
		args = []Value{b.convert("arith.extf", args[0], f32), b.convert("arith.extf", args[1], f32)}
	}
	names, types := b.list(args)
	return b.op(to, lanes, `"%s"(%s) %s : (%s) -> %s`, e.Op, names, e.Text, types, to.of(lanes))
}

// multiplyAdd is sum + x*y, with one rounding where the target allows it.
func (b *Builder) multiplyAdd(x, y, sum Value) Value {
	switch {
	case !sum.elem.isFloat():
		return b.binary("add", sum, b.binary("mul", x, y))
	case b.strict:
		return b.binary("fadd", sum, b.binary("fmul", x, y))
	}
	return b.intrinsic("fmuladd", x, y, sum)
}

// reduction is a result of the form combine(the output's old value, term), where the order of the terms matters for
// rounding at most.
type reduction struct {
	combine, term *Expr
	// neutral is the literal that combine leaves unchanged. It is empty if combine(x, x) is x.
	neutral string
}

func asReduction(result *Expr, output int) (r reduction, ok bool) {
	switch result.Op {
	case "arith.addf":
		r.neutral = "-0.0"
	case "arith.mulf":
		r.neutral = "1.0"
	case "arith.addi", "arith.xori":
		r.neutral = "0"
	case "arith.muli":
		r.neutral = "1"
	case "arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf",
		"arith.maxsi", "arith.minsi", "arith.maxui", "arith.minui", "arith.andi", "arith.ori":
	default:
		return r, false
	}
	// Promises such as "no overflow" hold for the source's order alone.
	r.combine = &Expr{Op: result.Op, Type: result.Type}
	for i, arg := range result.Args {
		if r.term = result.Args[1-i]; arg.reads(output) && !Reads([]*Expr{r.term}, output) {
			return r, true
		}
	}
	return r, false
}

// rounds reports whether the order of the terms shows in the result.
func (r reduction) rounds() bool { return r.combine.Type.isFloat() && r.neutral != "" }

// factors gives the two halves of the term, if r is a sum of products.
func (r reduction) factors() ([]*Expr, bool) {
	ops := r.combine.Op + " " + r.term.Op
	return r.term.Args, ops == "arith.addf arith.mulf" || ops == "arith.addi arith.muli"
}

// accumulate adds one term to total.
func (b *Builder) accumulate(r reduction, total Value, read func(operand int) Value) Value {
	if factors, ok := r.factors(); ok && total.elem.Size() >= 4 {
		values := b.evaluate(factors, total.lanes, read)
		return b.multiplyAdd(values[0], values[1], total)
	}
	return b.apply(r.combine, total, b.evaluate([]*Expr{r.term}, total.lanes, read)[0])
}

// collapse combines the lanes of v into a scalar. The vectors keep their length, as in the reductions that LLVM writes:
// with vectors that shrink, LLVM 22 makes a wrong vpdpbusd of a sum of products of bytes.
func (b *Builder) collapse(r reduction, v Value) Value {
	for half := v.lanes / 2; half > 0; half /= 2 {
		v = b.apply(r.combine, v, b.shuffle(v, b.poison(v.elem, v.lanes), v.lanes, func(i int) int {
			if i < half {
				return half + i
			}
			return -1
		}))
	}
	return b.extract(v, 0)
}
