package kernel

import "slices"

const (
	largePoints = 1 << 16
	// maxUnrolled is the size of the largest window of a convolution or a pooling that is written out.
	maxUnrolled = 9
)

// Nest is a perfect loop nest that reads and writes its operands at linear offsets: a structured op on buffers.
type Nest struct {
	Extents []Value
	// Operands ends with the outputs, one for each of Results.
	Operands []Operand
	Results  []*Expr
	// Start, if set, is a scalar that the only output is to be filled with first.
	Start *Value
	// MayOverlap lists the pairs of operands, the second an output, that could share memory.
	MayOverlap [][2]int
}

// Operand is a source of one scalar at each point of a nest.
type Operand struct {
	Kind Kind
	Elem Type
	Base Value
	// Strides has the step, in elements, for each loop.
	Strides []Value
	// Untouched marks an output that is all of a new allocation.
	Untouched bool
}

// Kind says what an Operand's Base is.
type Kind int

// The kinds of operand.
const (
	// Buffer has a pointer.
	Buffer Kind = iota
	// Uniform has the scalar itself.
	Uniform
	// Counter has an integer, and is read as that plus the offset.
	Counter
)

// Run writes a call of a kernel that does what the plain loops of n do.
func (b *Builder) Run(n Nest) {
	fast := n.simplified(b)
	b.outline(serialFamily, nil, func(b *Builder, _ []Value) {
		safe := truth(true)
		for _, extent := range n.Extents {
			safe = b.both(safe, b.less(Int(0), extent))
		}
		for _, pair := range n.MayOverlap {
			safe = b.both(safe, fast.independent(b, pair[0], pair[1]))
		}
		b.ifElse(safe, func() {
			for _, o := range fast.Operands {
				if o.Untouched {
					elements := b.product(fast.extents(fast.loops(func(loop int) bool { return !fast.reduces(loop) })))
					b.adviseHugePages(o.Base, b.Mul(elements, count(o.Elem.Size())))
				}
			}
			if product, ok := asContraction(fast, b.Target); ok {
				product.write(b)
			} else {
				planSweep(fast, b.Target).write(b)
			}
		}, func() { n.writePlain(b) })
	})
}

func (n *Nest) firstOutput() int { return len(n.Operands) - len(n.Results) }

// reduces reports whether a loop comes back to the same element of an output.
func (n *Nest) reduces(loop int) bool { return n.Operands[n.firstOutput()].Strides[loop].is(0) }

// loops lists the loops that pass a test, outermost first.
func (n *Nest) loops(keep func(loop int) bool) (found []int) {
	for loop := range n.Extents {
		if keep(loop) {
			found = append(found, loop)
		}
	}
	return found
}

func (n *Nest) extents(loops []int) []Value {
	extents := make([]Value, len(loops))
	for i, loop := range loops {
		extents[i] = n.Extents[loop]
	}
	return extents
}

// continues reports whether the loop outer steps on from where inner ends.
func (n *Nest) continues(b *Builder, o Operand, outer, inner int) bool {
	return o.Strides[outer] == b.Mul(o.Strides[inner], n.Extents[inner])
}

// simplified is n with the loops that do not reduce first, without loops of one step, and with one loop for each run
// that every operand walks as one. It has at least one loop. The reducing loops keep their order.
func (n *Nest) simplified(b *Builder) *Nest {
	order := n.loops(func(loop int) bool { return !n.Extents[loop].is(1) && !n.reduces(loop) })
	out := n.Operands[n.firstOutput()]
	if !slices.ContainsFunc(order, func(loop int) bool { return !out.Strides[loop].known() }) {
		slices.SortStableFunc(order, func(x, y int) int { return int(min(1, max(-1, out.Strides[y].n-out.Strides[x].n))) })
	}
	order = append(order, n.loops(func(loop int) bool { return !n.Extents[loop].is(1) && n.reduces(loop) })...)

	s := *n
	s.Extents, s.Operands = nil, slices.Clone(n.Operands)
	var innermost []int
	for i, loop := range order {
		if i > 0 && !slices.ContainsFunc(n.Operands, func(o Operand) bool { return !n.continues(b, o, order[i-1], loop) }) {
			last := len(innermost) - 1
			innermost[last], s.Extents[last] = loop, b.Mul(s.Extents[last], n.Extents[loop])
		} else {
			innermost, s.Extents = append(innermost, loop), append(s.Extents, n.Extents[loop])
		}
	}
	for i, o := range n.Operands {
		s.Operands[i].Strides = nil
		for _, loop := range innermost {
			s.Operands[i].Strides = append(s.Operands[i].Strides, o.Strides[loop])
		}
		if len(order) == 0 {
			s.Operands[i].Strides = []Value{Int(1)}
		}
	}
	if len(order) == 0 {
		s.Extents = []Value{Int(1)}
	}
	return &s
}

// independent is true if no point of the nest touches, through operand x, what another writes through the output y.
func (n *Nest) independent(b *Builder, x, y int) Value {
	p, q := n.Operands[x], n.Operands[y]
	pLow, pHigh := n.bounds(b, p)
	qLow, qHigh := n.bounds(b, q)
	apart := b.either(b.less(pHigh, qLow), b.less(qHigh, pLow))
	if p.Elem != q.Elem || x >= n.firstOutput() || len(n.loops(n.reduces)) > 0 || n.Start != nil {
		return apart
	}
	inPlace := b.equal(b.convert("llvm.ptrtoint", p.Base, i64), b.convert("llvm.ptrtoint", q.Base, i64))
	for loop := range n.Extents {
		inPlace = b.both(inPlace, b.equal(p.Strides[loop], q.Strides[loop]))
	}
	return b.either(apart, inPlace)
}

// bounds gives the addresses of the first and last byte that the nest reaches through o.
func (n *Nest) bounds(b *Builder, o Operand) (low, high Value) {
	low, high = Int(0), Int(0)
	for loop, extent := range n.Extents {
		reach := b.Mul(b.sub(extent, Int(1)), o.Strides[loop])
		low, high = b.Add(low, b.min(reach, Int(0))), b.Add(high, b.max(reach, Int(0)))
	}
	base, size := b.convert("llvm.ptrtoint", o.Base, i64), count(o.Elem.Size())
	return b.Add(base, b.Mul(low, size)), b.Add(base, b.Add(b.Mul(high, size), Int(size.n-1)))
}

// point is a place in a nest: the Base that each operand would have if the loops began there.
type point []Value

func (n *Nest) origin() point {
	p := make(point, len(n.Operands))
	for i, o := range n.Operands {
		p[i] = o.Base
	}
	return p
}

// step moves p along a loop.
func (n *Nest) step(b *Builder, p point, loop int, by Value) point {
	moved := slices.Clone(p)
	for i, o := range n.Operands {
		switch o.Kind {
		case Buffer:
			moved[i] = b.at(p[i], o.Elem, b.Mul(by, o.Strides[loop]))
		case Counter:
			moved[i] = b.Add(p[i], b.Mul(by, o.Strides[loop]))
		}
	}
	return moved
}

// digits splits an index into the flattened extents, outermost first.
func (b *Builder) digits(index Value, extents []Value) []Value {
	digits := make([]Value, len(extents))
	// A digit whose outer extents are all 1 needs no division.
	first := max(0, slices.IndexFunc(extents, func(extent Value) bool { return !extent.is(1) }))
	for i := range first {
		digits[i] = Int(0)
	}
	for i := len(extents) - 1; i > first; i-- {
		rest := b.div(index, extents[i])
		digits[i], index = b.sub(index, b.Mul(rest, extents[i])), rest
	}
	if len(digits) > 0 {
		digits[first] = index
	}
	return digits
}

// read gives the values of an operand at p and the following points along a loop, or the scalar at p for 0 lanes.
func (n *Nest) read(b *Builder, p point, operand, loop int, s span) Value {
	o, stride, lanes := n.Operands[operand], Int(0), s.lanes
	if lanes > 0 {
		stride = o.Strides[loop]
	}
	switch {
	case o.Kind == Buffer:
		return b.loadStrided(p[operand], o.Elem, s, stride)
	case o.Kind == Uniform || stride.is(0):
		return b.splat(p[operand], lanes)
	}
	return b.Add(b.splat(p[operand], lanes), b.Mul(b.iota(i64, lanes), b.splat(stride, lanes)))
}

// visit threads state through body at each point of the loops.
func (n *Nest) visit(b *Builder, loops []int, p point, state []Value, body func(p point, state []Value) []Value) []Value {
	if len(loops) == 0 {
		return body(p, state)
	}
	turn := func(i Value, state []Value) []Value {
		return n.visit(b, loops[1:], n.step(b, p, loops[0], i), state, body)
	}
	if !n.large() || n.guess(loops) > maxUnrolled {
		return b.foldAny(upTo(n.Extents[loops[0]]), state, turn)
	}
	for i := range n.Extents[loops[0]].n {
		state = turn(Int(i), state)
	}
	return state
}

// guess is the number of points of loops, or a large one if that is not known.
func (n *Nest) guess(loops []int) int {
	total := int64(1)
	for _, loop := range loops {
		total = min(total*min(n.Extents[loop].or(1<<20), 1<<30), 1<<30)
	}
	return int(total)
}

// large reports whether the nest may be worth more code than the least that vectorises it.
func (n *Nest) large() bool { return n.guess(n.loops(func(int) bool { return true })) >= largePoints }

// locate gives the point that has this index among those of loops.
func (n *Nest) locate(b *Builder, loops []int, index Value) point {
	p := n.origin()
	for i, digit := range b.digits(index, n.extents(loops)) {
		p = n.step(b, p, loops[i], digit)
	}
	return p
}

// writePlain writes the loops as they stand, which is right for empty and overlapping operands.
func (n *Nest) writePlain(b *Builder) {
	first := n.firstOutput()
	if n.Start != nil {
		n.visit(b, n.loops(func(loop int) bool { return !n.reduces(loop) }), n.origin(), nil, func(p point, _ []Value) []Value {
			b.store(*n.Start, p[first])
			return nil
		})
	}
	if len(n.MayOverlap) == 0 {
		return
	}
	n.visit(b, n.loops(func(int) bool { return true }), n.origin(), nil, func(p point, _ []Value) []Value {
		for i, result := range b.evaluate(n.Results, 0, func(operand int) Value { return n.read(b, p, operand, 0, whole(0)) }) {
			b.store(result, p[first+i])
		}
		return nil
	})
}
