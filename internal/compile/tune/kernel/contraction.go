package kernel

import "slices"

// contraction is a nest of the form C[m,n] += A[m,k] * B[k,n], for each item of a batch. Each of m, n and k may be
// several loops, which makes a convolution one too. The side on which C is contiguous is called n.
//
// A tile of C stays in registers while k runs. For each k it takes a row of a panel of B, in vectors, and one scalar
// from each of its rows of A. A block of B's panels is packed to fit the second-level cache, and all of A passes by it.
// Each element of C meets its terms in the source's order, whatever the blocks and the threads.
type contraction struct {
	*Nest
	elem           Type
	a, b           factor
	batch, m, n, k []int
	// The tile is rows by width elements.
	rows, width int
}

// factor is a buffer, and what is done to its elements before they are multiplied.
type factor struct {
	Operand
	index int
	// widening, if not nil, converts an element and may take a zero point from it. Those are among operands.
	widening *Expr
	operands []Operand
}

func asFactor(n *Nest, e *Expr) (f factor, ok bool) {
	if e.Op != Read {
		f.widening, f.operands = e, n.Operands
	}
	buffers, ok := 0, true
	Walk([]*Expr{e}, func(e *Expr) {
		switch e.Op {
		case Constant, "arith.extf", "arith.extsi", "arith.extui", "arith.sitofp", "arith.uitofp", "arith.subi":
		case Read:
			if o := n.Operands[e.Operand]; o.Kind != Uniform {
				f.Operand, f.index, buffers = o, e.Operand, buffers+1
			}
		default:
			ok = false
		}
	})
	return f, ok && buffers == 1 && f.Kind == Buffer && f.Elem != i1 && f.Elem != Index
}

func (f factor) widen(b *Builder, v Value) Value {
	if f.widening == nil {
		return v
	}
	return b.evaluate([]*Expr{f.widening}, v.lanes, func(operand int) Value {
		if operand == f.index {
			return v
		}
		return b.splat(f.operands[operand].Base, v.lanes)
	})[0]
}

func asContraction(n *Nest, t Target) (c contraction, ok bool) {
	r, ok := asReduction(n.Results[0], n.firstOutput())
	if !ok || len(n.Results) > 1 {
		return c, false
	}
	c = contraction{Nest: n, elem: r.combine.Type, k: n.loops(n.reduces)}
	factors, ok := r.factors()
	if !ok || len(c.k) == 0 || !slices.Contains([]Type{f32, f64, i32, i64}, c.elem) {
		return c, false
	}
	var okA, okB bool
	c.a, okA = asFactor(n, factors[0])
	c.b, okB = asFactor(n, factors[1])
	spatial := n.loops(func(loop int) bool { return !n.reduces(loop) })
	if !okA || !okB || len(spatial) == 0 {
		return c, false
	}

	out := c.out()
	last := spatial[len(spatial)-1]
	if i := slices.IndexFunc(spatial, func(loop int) bool { return out.Strides[loop].is(1) }); i >= 0 {
		last = spatial[i]
	}
	if !c.a.Strides[last].is(0) {
		c.a, c.b = c.b, c.a
	}
	if !c.a.Strides[last].is(0) {
		return c, false
	}
	c.n = []int{last}
	for inner := last; inner > 0 && c.a.Strides[inner-1].is(0) && c.adjoins(out, inner-1, inner); inner-- {
		c.n = slices.Insert(c.n, 0, inner-1)
	}
	for _, loop := range spatial {
		switch {
		case slices.Contains(c.n, loop):
		case c.b.Strides[loop].is(0):
			c.m = append(c.m, loop)
		default:
			c.batch = append(c.batch, loop)
		}
	}
	c.chooseTile(t)
	// With very few rows, nothing repays turning B over. With very few columns, most lanes would be idle.
	turnsB := !c.b.Strides[last].is(1) && c.b.Strides[c.k[len(c.k)-1]].is(1)
	return c, len(c.m) > 0 && (c.guess(c.m) >= 4 || !turnsB) && c.guess(c.n) >= 3
}

func (c contraction) out() Operand { return c.Operands[c.firstOutput()] }

// adjoins is continues for when there is no Builder.
func (c contraction) adjoins(o Operand, outer, inner int) bool {
	step, extent := o.Strides[inner], c.Extents[inner]
	if step.is(1) {
		return o.Strides[outer] == extent
	}
	return step.known() && extent.known() && o.Strides[outer].is(step.n*extent.n)
}

// chooseTile fills the registers with the tile, less those for a row of B and a scalar of A.
func (c *contraction) chooseTile(t Target) {
	lanes, m := t.lanes(c.elem), c.guess(c.m)
	vectors := min(t.registers/8, (c.guess(c.n)+lanes-1)/lanes)
	// Each row also takes a general register for its place in A.
	most := min(8, (t.registers-vectors-2)/vectors)
	if vectors == 4 && m%4 == 0 && m*c.guess(c.n) <= 64*64 {
		// Sixteen sums keep the units busy while all is in the first-level cache, and they compile sooner.
		most = 4
	}
	tiles := (m + most - 1) / most
	c.rows, c.width = (m+tiles-1)/tiles, vectors*lanes
	if c.rows <= 2 {
		c.width = min(t.registers/4, (c.guess(c.n)+lanes-1)/lanes) * lanes
	}
}

// axis is the way in which one operand follows several loops that are counted as one.
type axis struct{ extents, strides []Value }

func (c contraction) axis(b *Builder, o Operand, loops []int) (x axis) {
	for i, loop := range loops {
		if last := len(x.extents) - 1; i > 0 && c.adjoins(o, loops[i-1], loop) {
			x.extents[last], x.strides[last] = b.Mul(x.extents[last], c.Extents[loop]), o.Strides[loop]
		} else {
			x.extents, x.strides = append(x.extents, c.Extents[loop]), append(x.strides, o.Strides[loop])
		}
	}
	return x
}

func (x axis) offset(b *Builder, index Value) Value {
	offset := Int(0)
	for i, digit := range b.digits(index, x.extents) {
		offset = b.Add(offset, b.Mul(digit, x.strides[i]))
	}
	return offset
}

func (x axis) linear() bool  { return len(x.strides) == 1 }
func (x axis) stride() Value { return x.strides[len(x.strides)-1] }

// contiguous is true if the axis is one run of neighbouring elements.
func (x axis) contiguous(b *Builder) Value {
	return b.both(truth(x.linear()), b.equal(x.stride(), Int(1)))
}
