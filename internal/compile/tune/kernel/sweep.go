package kernel

import (
	"math/bits"
	"slices"
	"strings"
)

// sweep is the kernel for any nest: elementwise ops, transposes, reductions, pooling and depthwise convolutions. One
// loop runs in vector lanes. If that loop reduces, each lane gathers a part of one result. Otherwise each lane is a
// result of its own, and meets its terms in the source's order.
type sweep struct {
	*Nest
	vector int
	// widths are the vector lengths that cover that loop, each taking what the one before left. There are none if
	// no loop may run in lanes.
	widths []int
	// masked says that the last width is one vector, of which only some lanes are active.
	masked bool
	// reduction is set if the nest has one result, of that form.
	reduction *reduction
	// cycles is the time of one vector.
	cycles int
	// fresh is true unless the outputs hold a part of their terms already.
	fresh Value
}

const (
	// guessedExtent stands for a dynamic extent when loops are compared.
	guessedExtent = 256
	// taskVectors is the length of the pieces in which threads share the vector loop.
	taskVectors = 1024
	// maxPartials bounds the pieces of a reduction to one scalar. Their number never depends on the threads.
	maxPartials = 64
)

func planSweep(n *Nest, t Target) sweep {
	s := sweep{Nest: n, cycles: Cycles(n.Results), fresh: truth(true)}
	if r, ok := asReduction(n.Results[0], n.firstOutput()); ok && len(n.Results) == 1 {
		s.reduction = &r
	}
	widest := i8
	Walk(n.Results, func(e *Expr) {
		if e.Type.Size() > widest.Size() {
			widest = e.Type
		}
	})
	lanes := t.lanes(widest)

	// Sums of narrow floats lose so much that another order would give quite another result.
	reorders := s.reduction != nil && (!s.reduction.rounds() || !t.strict && s.reduction.combine.Type.Size() >= 4)
	candidates := n.loops(func(loop int) bool { return reorders || !n.reduces(loop) })
	if len(candidates) == 0 {
		return s
	}
	slices.Reverse(candidates)
	s.vector = slices.MinFunc(candidates, func(x, y int) int { return s.cost(x, lanes) - s.cost(y, lanes) })
	s.widths = s.cover(lanes)
	if left := uint(s.Extents[s.vector].or(-1)) % uint(lanes); bits.OnesCount(left) > 1 && s.canMask(t) {
		s.masked, s.widths = true, append(slices.DeleteFunc(s.widths, func(width int) bool { return width < lanes }), 1<<bits.Len(left))
	}
	return s
}

// cost estimates the time of one point, in 1/1024 cycle, if loop is the vector loop.
func (s sweep) cost(loop, lanes int) int {
	lanes = int(min(int64(lanes), s.Extents[loop].or(guessedExtent)))
	terms := 1
	for _, other := range s.loops(s.reduces) {
		terms = min(terms*int(min(s.Extents[other].or(guessedExtent), guessedExtent)), guessedExtent)
	}
	perVector, perResult := s.cycles, 0
	for i, o := range s.Operands {
		access := lanes
		if stride := o.Strides[loop]; o.Kind != Buffer || stride.is(0) || stride.is(1) {
			access = 1
		} else if stride.is(2) {
			access = min(lanes, 3)
		}
		if i < s.firstOutput() {
			perVector += access
		} else {
			perResult += 2 * access
		}
	}
	if s.reduces(loop) {
		return 1024*perVector/lanes + 1024*12/int(min(s.Extents[loop].or(guessedExtent), 1<<20))
	}
	return 1024*perVector/lanes + 1024*perResult/lanes/terms
}

// strided reports whether the lanes of some operand lie far apart.
func (s sweep) strided() bool {
	return slices.ContainsFunc(s.Operands, func(o Operand) bool {
		stride := o.Strides[s.vector]
		return o.Kind == Buffer && (!stride.known() || stride.n < 0 || stride.n > 2)
	})
}

// canMask reports whether idle lanes, which hold zeros, are cheap and harmless.
func (s sweep) canMask(t Target) bool {
	ok := t.masks && !s.reduces(s.vector) && !s.strided()
	// Loading a row of results waits for the masked store of the row before. That beats only a tail of scalars.
	ok = ok && (s.Start != nil || !Reads(s.Results, s.firstOutput()) || !s.Extents[s.vector].known())
	for i, o := range s.Operands {
		ok = ok && (o.Kind != Buffer || o.Elem.Size() >= 4) && (i < s.firstOutput() || o.Strides[s.vector].is(1))
	}
	Walk(s.Results, func(e *Expr) {
		divides := strings.Contains(e.Op, "div") || strings.Contains(e.Op, "rem") || e.Op == "math.ipowi"
		ok = ok && (e.Type.isFloat() || !divides)
	})
	return ok
}

// cover chooses widths that need no mask. All are powers of two, which LLVM keeps in registers.
func (s sweep) cover(lanes int) (widths []int) {
	if s.strided() {
		lanes = min(lanes, 16)
	}
	choices := []int{lanes, 1}
	if len(s.loops(s.reduces)) > 0 && !s.strided() && s.cycles < 16 {
		// Several registers of running results hide the latency of each.
		choices = []int{4 * lanes, lanes, 1}
	}
	extent := s.Extents[s.vector]
	if !extent.known() {
		return choices
	}
	if s.large() {
		for width := choices[0]; width > 2; width /= 2 {
			choices = append(choices, width/2)
		}
		slices.Sort(choices)
		slices.Reverse(choices)
	}
	left := extent.n
	for _, width := range choices {
		if left >= int64(width) {
			widths, left = append(widths, width), left%int64(width)
		}
	}
	return widths
}

// strips cuts [begin, end) of the vector loop into an interval for each width.
func (s sweep) strips(b *Builder, begin, end Value, body func(strip interval, lanes span)) {
	for i, width := range s.widths {
		step, stop, lanes := count(width), end, whole(width)
		if i < len(s.widths)-1 {
			stop = b.Add(begin, b.roundDown(b.sub(end, begin), step))
		} else if s.masked {
			lanes.active = b.sub(end, begin)
		}
		body(interval{begin, stop, step}, lanes)
		begin = stop
	}
}

// inner lists the reducing loops but for the vector loop.
func (s sweep) inner() []int {
	return s.loops(func(loop int) bool { return s.reduces(loop) && loop != s.vector })
}

// time estimates the cycles of so many points of the vector loop, with the loops that run inside it.
func (s sweep) time(b *Builder, points Value) Value {
	perPoint := b.Mul(b.product(s.extents(s.inner())), count(s.cycles))
	if s.strided() {
		return b.Mul(points, b.Add(perPoint, Int(1)))
	}
	widest := slices.MaxFunc(s.Operands, func(x, y Operand) int { return x.Elem.Size() - y.Elem.Size() }).Elem
	return b.Mul(b.ceilDiv(points, count(b.lanes(widest))), b.Add(perPoint, Int(1)))
}

func (s sweep) write(b *Builder) {
	outer := s.loops(func(loop int) bool { return !s.reduces(loop) && loop != s.vector })
	extent := s.Extents[s.vector]
	switch {
	case len(s.widths) == 0:
		s.inOrder(b, s.origin(), whole(0))
	case !s.reduces(s.vector):
		s.writeAcross(b, outer)
	case len(outer) == 0 && extent.or(1<<30) > 4*taskVectors*int64(s.widths[0]):
		s.writeTotal(b)
	default:
		b.parallel(b.product(s.extents(outer)), s.time(b, extent), func(b *Builder, task Value) {
			p := s.locate(b, outer, task)
			s.finish(b, p, s.gather(b, p, Int(0), extent, s.start(b, p, whole(0))), whole(0))
		})
	}
}

// writeTotal writes the reduction of everything to one scalar.
func (s sweep) writeTotal(b *Builder) {
	r, p, extent := *s.reduction, s.origin(), s.Extents[s.vector]
	elem, old := r.combine.Type.computed(), s.start(b, p, whole(0))
	piece := b.roundUp(b.ceilDiv(extent, Int(maxPartials)), count(taskVectors*s.widths[0]))
	pieces, partials := b.ceilDiv(extent, piece), b.stack(elem, maxPartials)
	b.parallel(pieces, s.time(b, piece), func(b *Builder, task Value) {
		begin := b.Mul(task, piece)
		partial := s.gather(b, p, begin, b.min(b.Add(begin, piece), extent), []Value{s.neutral(b, old[0], 0)})
		b.store(partial[0], b.at(partials, elem, task))
	})
	s.finish(b, p, b.fold(upTo(pieces), old, func(i Value, total []Value) []Value {
		return []Value{b.apply(r.combine, total[0], b.load(b.at(partials, elem, i), elem, 0))}
	}), whole(0))
}

// neutral is a value that can join a reduction which includes old without changing it.
func (s sweep) neutral(b *Builder, old Value, lanes int) Value {
	if s.reduction.neutral == "" {
		return b.splat(old, lanes)
	}
	return b.constant(s.reduction.neutral, old.elem, lanes)
}

// gather adds to the scalar results the terms at [begin, end) of the vector loop.
func (s sweep) gather(b *Builder, p point, begin, end Value, results []Value) []Value {
	s.strips(b, begin, end, func(strip interval, lanes span) {
		before := results[0]
		results = b.pick(b.less(strip.begin, strip.end), func() []Value {
			parts := s.visit(b, s.inner(), p, []Value{s.neutral(b, before, lanes.lanes)}, func(p point, state []Value) []Value {
				return b.fold(strip, state, func(i Value, state []Value) []Value {
					return s.advance(b, s.step(b, p, s.vector, i), state, lanes)
				})
			})
			return []Value{b.apply(s.reduction.combine, before, b.collapse(*s.reduction, parts[0]))}
		}, func() []Value { return []Value{before} })
	})
	return results
}

// inOrder does all the reducing loops in the source's order, for the results at p and in the lanes after it.
func (s sweep) inOrder(b *Builder, p point, lanes span) {
	s.finish(b, p, s.visit(b, s.loops(s.reduces), p, s.start(b, p, lanes), func(p point, state []Value) []Value {
		return s.advance(b, p, state, lanes)
	}), lanes)
}

// start gives the values from which the outputs at p begin.
func (s sweep) start(b *Builder, p point, lanes span) []Value {
	state := make([]Value, len(s.Results))
	for i := range state {
		output := s.firstOutput() + i
		state[i] = b.pick(b.both(truth(s.Start != nil), s.fresh), func() []Value { return []Value{b.splat(*s.Start, lanes.lanes)} }, func() []Value {
			if Reads(s.Results, output) {
				return []Value{s.read(b, p, output, s.vector, lanes)}
			}
			return []Value{b.poison(s.Operands[output].Elem.computed(), lanes.lanes)}
		})[0]
	}
	return state
}

// advance evaluates the nest at p, with state for the outputs.
func (s sweep) advance(b *Builder, p point, state []Value, lanes span) []Value {
	read := func(operand int) Value {
		if operand >= s.firstOutput() {
			return state[operand-s.firstOutput()]
		}
		return s.read(b, p, operand, s.vector, lanes)
	}
	if s.reduction != nil && len(s.loops(s.reduces)) > 0 {
		return []Value{b.accumulate(*s.reduction, state[0], read)}
	}
	return b.evaluate(s.Results, lanes.lanes, read)
}

func (s sweep) finish(b *Builder, p point, state []Value, lanes span) {
	for i, v := range state {
		output := s.firstOutput() + i
		b.storeStrided(v, p[output], lanes, s.Operands[output].Strides[s.vector])
	}
}
