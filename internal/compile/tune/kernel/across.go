package kernel

import "slices"

// These are the sweeps in which each lane is a result of its own.

const (
	// streamBytes is the size of the largest output that may stay in the last cache beside its inputs.
	streamBytes = 24 << 20
	// turnedSide is the side of the squares in which a transposed input is copied to the stack.
	turnedSide = 64
	// maxTurned bounds the inputs that take such a square.
	maxTurned = 2
)

func (s sweep) writeAcross(b *Builder, outer []int) {
	inner, extent, widest := s.inner(), s.Extents[s.vector], count(s.widths[0])
	if i := slices.IndexFunc(outer, func(loop int) bool { return s.turned(loop) != nil }); i >= 0 && s.large() {
		s.writeTurned(b, slices.Delete(slices.Clone(outer), i, i+1), outer[i])
		return
	}
	terms := int64(1)
	for _, loop := range inner {
		terms = min(taskVectors, terms*min(taskVectors, s.Extents[loop].or(16)))
	}
	piece := Int(widest.n * (taskVectors / terms))
	banded := s.large() && len(inner) == 1 && s.Extents[inner[0]].or(guessedExtent) > 2*streamDepth && extent.or(1<<20) > widest.n && !s.strided()
	if banded {
		piece = b.roundUp(b.ceilDiv(extent, b.ceilDiv(b.threads(), b.product(s.extents(outer)))), widest)
	}
	tasks := []Value{b.product(s.extents(outer)), b.ceilDiv(extent, piece)}
	b.parallel(b.product(tasks), s.time(b, b.min(piece, extent)), func(b *Builder, task Value) {
		digits := b.digits(task, tasks)
		p, begin := s.locate(b, outer, digits[0]), b.Mul(digits[1], piece)
		if end := b.min(b.Add(begin, piece), extent); banded {
			s.writeBands(b, p, inner[0], begin, end)
		} else {
			s.writeRun(b, p, begin, end)
		}
	})
}

// writeRun does the results at [begin, end) of the vector loop.
func (s sweep) writeRun(b *Builder, p point, begin, end Value) {
	s.strips(b, begin, end, func(strip interval, lanes span) {
		b.ifElse(s.streams(b, p, lanes), func() {
			b.eachAny(strip, func(i Value) {
				p := s.step(b, p, s.vector, i)
				b.stream(s.advance(b, p, nil, lanes)[0], p[s.firstOutput()])
			})
			b.endStream()
		}, func() {
			b.eachAny(strip, func(i Value) { s.inOrder(b, s.step(b, p, s.vector, i), lanes) })
		})
	})
}

// writeBands is writeRun for a long reducing loop. It reads a few rows from end to end, and then the next few, which
// the processor's prefetcher can follow as it could not a walk down a column.
func (s sweep) writeBands(b *Builder, p point, loop int, begin, end Value) {
	rows := Int(streamDepth / 2)
	b.each(interval{Int(0), s.Extents[loop], rows}, func(top Value) {
		band := s.cloned()
		band.Extents[loop], band.fresh = b.min(rows, b.sub(s.Extents[loop], top)), b.equal(top, Int(0))
		band.writeRun(b, s.step(b, p, loop, top), begin, end)
	})
}

func (s sweep) cloned() sweep {
	n := *s.Nest
	n.Extents, n.Operands = slices.Clone(n.Extents), slices.Clone(n.Operands)
	s.Nest = &n
	return s
}

// streams is true if the row at p is best written past the caches: it is part of an output that is too large for them,
// that is not read, and whose pages the system has not just cleared.
func (s sweep) streams(b *Builder, p point, lanes span) Value {
	out := s.Operands[s.firstOutput()]
	if len(s.Results) > 1 || Reads(s.Results, s.firstOutput()) || len(s.loops(s.reduces)) > 0 || s.strided() ||
		out.Untouched || !out.Strides[s.vector].is(1) || out.Elem == i1 || !lanes.isWhole() || lanes.lanes*out.Elem.Size() < streamAlignment {
		return truth(false)
	}
	large := b.less(count(streamBytes/out.Elem.Size()), b.product(s.Extents))
	return b.both(b.both(large, b.less(Int(taskVectors-1), s.Extents[s.vector])), b.canStream(p[s.firstOutput()]))
}

// turned lists the inputs of an elementwise nest that are contiguous along loop, and far from it along the vector loop.
func (s sweep) turned(loop int) (inputs []int) {
	for i, o := range s.Operands[:s.firstOutput()] {
		if o.Kind == Buffer && o.Strides[loop].is(1) && o.Strides[s.vector].or(8) >= 8 && len(s.inner()) == 0 && len(inputs) < maxTurned {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

// writeTurned goes through loop and the vector loop in squares, and transposes each square of the turned inputs first.
func (s sweep) writeTurned(b *Builder, outer []int, loop int) {
	side, down, across := Int(turnedSide), s.Extents[loop], s.Extents[s.vector]
	tasks := []Value{b.product(s.extents(outer)), b.ceilDiv(down, side), b.ceilDiv(across, side)}
	b.parallel(b.product(tasks), Int(turnedSide*turnedSide*int64(s.cycles)/4), func(b *Builder, task Value) {
		digits, square := b.digits(task, tasks), s.cloned()
		top, left := b.Mul(digits[1], side), b.Mul(digits[2], side)
		rows, columns := b.min(side, b.sub(down, top)), b.min(side, b.sub(across, left))
		p := s.step(b, s.step(b, s.locate(b, outer, digits[0]), loop, top), s.vector, left)
		for _, i := range s.turned(loop) {
			o, room := &square.Operands[i], b.stack(s.Operands[i].Elem, turnedSide*turnedSide)
			o.Base = p[i]
			source := slab{factor{Operand: *o}, rows, func(row Value) Value { return row }}
			source.pack(b, room, axis{[]Value{across}, []Value{o.Strides[s.vector]}}, axis{[]Value{down}, []Value{Int(1)}},
				interval{Int(0), columns, side}, turnedSide)
			p[i], o.Strides = room, slices.Clone(o.Strides)
			o.Strides[loop], o.Strides[s.vector] = side, Int(1)
		}
		// The square's own extents keep it from streaming.
		square.Extents[loop], square.Extents[s.vector] = side, side
		b.each(upTo(rows), func(row Value) { square.writeRun(b, square.step(b, p, loop, row), Int(0), columns) })
	})
}
