package kernel

import (
	"fmt"
	"strconv"
	"strings"
)

// Type is a scalar type in MLIR's spelling.
type Type string

// The types that the generators use themselves. They count in i64, and see Index only at their borders.
const (
	Index   Type = "index"
	i1      Type = "i1"
	i8      Type = "i8"
	i32     Type = "i32"
	i64     Type = "i64"
	f32     Type = "f32"
	f64     Type = "f64"
	pointer Type = "!llvm.ptr"
)

// Size is the bytes that an element takes in a buffer, or 0 for a type that kernels do not handle.
func (t Type) Size() int {
	switch t {
	case i1, i8:
		return 1
	case "i16", "f16", "bf16":
		return 2
	case i32, f32:
		return 4
	case i64, f64, Index:
		return 8
	}
	return 0
}

func (t Type) isFloat() bool { return t[0] == 'f' || t[0] == 'b' }

// computed is the type in which a kernel holds a t.
func (t Type) computed() Type {
	if t == Index {
		return i64
	}
	return t
}

// stored is the type of t's bytes in a buffer. A vector of i1 would be packed into bits.
func (t Type) stored() Type {
	if t == i1 {
		return i8
	}
	return t.computed()
}

// of spells a vector of t, or t itself for 0 lanes.
func (t Type) of(lanes int) string {
	if lanes == 0 {
		return string(t)
	}
	return "vector<" + strconv.Itoa(lanes) + "x" + string(t) + ">"
}

// Value is a scalar or a vector of the generated code, or an integer that is known already.
type Value struct {
	owner *Builder
	name  string
	elem  Type
	lanes int
	n     int64
}

// Int is a known i64.
func Int(n int64) Value { return Value{elem: i64, n: n} }

func count(n int) Value { return Int(int64(n)) }

func truth(holds bool) Value {
	if holds {
		return Value{elem: i1, n: 1}
	}
	return Value{elem: i1}
}

func (v Value) known() bool     { return v.owner == nil }
func (v Value) is(n int64) bool { return v.known() && v.n == n }
func (v Value) typ() string     { return v.elem.of(v.lanes) }

// or is v if that is known, and otherwise guess.
func (v Value) or(guess int64) int64 {
	if v.known() {
		return v.n
	}
	return guess
}

// binary applies an op of the llvm dialect whose operands and result have one type.
func (b *Builder) binary(name string, x, y Value) Value {
	return b.op(x.elem, x.lanes, "llvm.%s %s, %s : %s", name, x, y, x.typ())
}

// intrinsic is binary for LLVM's intrinsics, of any number of operands.
func (b *Builder) intrinsic(name string, args ...Value) Value {
	names, types := b.list(args)
	return b.op(args[0].elem, args[0].lanes, "llvm.intr.%s(%s) : (%s) -> %s", name, names, types, args[0].typ())
}

// convert applies a cast op, given by its full name.
func (b *Builder) convert(name string, v Value, to Type) Value {
	return b.op(to, v.lanes, "%s %s : %s to %s", name, v, v.typ(), to.of(v.lanes))
}

func (b *Builder) fromIndex(v Value) Value { return b.convert("arith.index_cast", v, i64) }

func (b *Builder) toIndex(v Value) Value { return b.convert("arith.index_cast", v, Index) }

// Add is x+y.
func (b *Builder) Add(x, y Value) Value {
	switch {
	case x.known() && y.known():
		return Int(x.n + y.n)
	case x.is(0):
		return y
	case y.is(0):
		return x
	}
	return b.binary("add", x, y)
}

func (b *Builder) sub(x, y Value) Value {
	switch {
	case y.known():
		return b.Add(x, Int(-y.n))
	case x == y:
		return Int(0)
	}
	return b.binary("sub", x, y)
}

// Mul is x*y.
func (b *Builder) Mul(x, y Value) Value {
	switch {
	case x.known() && y.known():
		return Int(x.n * y.n)
	case x.is(1) || y.is(0):
		return y
	case y.is(1) || x.is(0):
		return x
	}
	return b.binary("mul", x, y)
}

func (b *Builder) product(factors []Value) Value {
	total := Int(1)
	for _, factor := range factors {
		total = b.Mul(total, factor)
	}
	return total
}

// div is x/y, for x ≥ 0 and y > 0.
func (b *Builder) div(x, y Value) Value {
	switch {
	case x.known() && y.known():
		return Int(x.n / y.n)
	case y.is(1) || x.is(0):
		return x
	}
	return b.binary("udiv", x, y)
}

func (b *Builder) ceilDiv(x, y Value) Value   { return b.div(b.Add(x, b.sub(y, Int(1))), y) }
func (b *Builder) roundDown(x, y Value) Value { return b.Mul(b.div(x, y), y) }
func (b *Builder) roundUp(x, y Value) Value   { return b.Mul(b.ceilDiv(x, y), y) }

func (b *Builder) min(x, y Value) Value {
	if x.known() && y.known() {
		return Int(min(x.n, y.n))
	}
	return b.intrinsic("smin", x, y)
}

func (b *Builder) max(x, y Value) Value {
	if x.known() && y.known() {
		return Int(max(x.n, y.n))
	}
	return b.intrinsic("smax", x, y)
}

func (b *Builder) less(x, y Value) Value {
	if x.known() && y.known() {
		return truth(x.n < y.n)
	}
	return b.op(i1, x.lanes, `llvm.icmp "slt" %s, %s : %s`, x, y, x.typ())
}

func (b *Builder) equal(x, y Value) Value {
	if x == y || x.known() && y.known() {
		return truth(x == y)
	}
	return b.op(i1, x.lanes, `llvm.icmp "eq" %s, %s : %s`, x, y, x.typ())
}

func (b *Builder) both(x, y Value) Value {
	switch {
	case x.is(1) || y.is(0):
		return y
	case y.is(1) || x.is(0):
		return x
	}
	return b.binary("and", x, y)
}

func (b *Builder) either(x, y Value) Value {
	switch {
	case x.is(0) || y.is(1):
		return y
	case y.is(0) || x.is(1):
		return x
	}
	return b.binary("or", x, y)
}

func (b *Builder) choose(condition, x, y Value) Value {
	switch {
	case condition.is(1) || x == y:
		return x
	case condition.is(0):
		return y
	}
	return b.op(x.elem, x.lanes, "llvm.select %s, %s, %s : %s, %s", condition, x, y, condition.typ(), x.typ())
}

// numbers spells f(0), f(1) and so on as a list.
func numbers(n int, f func(int) int) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(f(i))
	}
	return fmt.Sprintf("[%s]", strings.Join(texts, ", "))
}

// shuffle picks each lane of its result from the lanes of x and then y.
func (b *Builder) shuffle(x, y Value, lanes int, pick func(lane int) int) Value {
	return b.op(x.elem, lanes, "llvm.shufflevector %s, %s %s : %s", x, y, numbers(lanes, pick), x.typ())
}

func (b *Builder) poison(elem Type, lanes int) Value {
	return b.atEntry(elem, lanes, "llvm.mlir.poison : "+elem.of(lanes))
}

func (b *Builder) insert(vector, scalar Value, lane int) Value {
	return b.op(vector.elem, vector.lanes, "llvm.insertelement %s, %s[%s : i64] : %s", scalar, vector, count(lane), vector.typ())
}

func (b *Builder) extract(vector Value, lane int) Value {
	return b.op(vector.elem, 0, "llvm.extractelement %s[%s : i64] : %s", vector, count(lane), vector.typ())
}

func (b *Builder) splat(scalar Value, lanes int) Value {
	if lanes == 0 {
		return scalar
	}
	none := b.poison(scalar.elem, lanes)
	return b.shuffle(b.insert(none, scalar, 0), none, lanes, func(int) int { return 0 })
}

// iota is the vector 0, 1, 2 and so on.
func (b *Builder) iota(elem Type, lanes int) Value {
	return b.constant(numbers(lanes, func(i int) int { return i }), elem, lanes)
}
