package kernel

const (
	// panelBytes is the length of the piece of one row of A that a tile reads, and depthLimit the most for any tile.
	panelBytes = 2048
	depthLimit = 2048
	// nearBytes is the size up to which B stays in the first-level cache, where packing gains nothing.
	nearBytes = 32 << 10
	// streamDepth is the number of B's rows that are read side by side when each is read only once or twice.
	streamDepth = 32
	// packedTiles is the number of tiles whose rows of A are packed at a time, when A runs the wrong way.
	packedTiles = 8
)

// blocking is a contraction cut into shares for threads, and those into blocks for the caches.
type blocking struct {
	contraction
	am, ak, bk, bn, cm, cn axis
	sizeM, sizeN, sizeK    Value
	// direct is true if tiles read B where it lies.
	direct Value
	packsA bool
	// A block of B is depth by breadth elements.
	depth, breadth Value
}

func (c contraction) write(b *Builder) {
	g := blocking{
		contraction: c,
		am:          c.axis(b, c.a.Operand, c.m), ak: c.axis(b, c.a.Operand, c.k),
		bk: c.axis(b, c.b.Operand, c.k), bn: c.axis(b, c.b.Operand, c.n),
		cm: c.axis(b, c.out(), c.m), cn: c.axis(b, c.out(), c.n),
		sizeM: b.product(c.extents(c.m)), sizeN: b.product(c.extents(c.n)), sizeK: b.product(c.extents(c.k)),
	}
	g.chooseBlocks(b)

	batch, tiles, panels := b.product(c.extents(c.batch)), b.ceilDiv(g.sizeM, count(c.rows)), b.ceilDiv(g.sizeN, count(c.width))
	// Reading a row of B takes about as long as using it for four rows of A.
	tileCycles := b.Mul(g.sizeK, count(max(c.rows, 4)*c.width/b.lanes(c.elem)/2+1))
	cycles := b.product([]Value{batch, tiles, panels, tileCycles})
	threads := b.pick(b.less(cycles, Int(threadedCycles)),
		func() []Value { return []Value{Int(1)} },
		func() []Value { return []Value{b.min(b.threads(), b.div(cycles, Int(threadedCycles/2)))} })[0]
	// A few items more than there are threads would leave some threads with twice the work.
	uneven := b.both(b.both(b.less(threads, batch), b.less(batch, b.Mul(threads, Int(4)))), b.less(b.roundDown(batch, threads), batch))
	across, down := g.share(b, b.choose(uneven, Int(2), b.ceilDiv(threads, batch)), tiles, panels)
	parts := []Value{batch, across, down}
	shares := b.product(parts)
	threads = b.min(threads, shares)

	room := g.scratch(b)
	b.withHeap(b.Mul(threads, room.bytes), func(heap Value) {
		b.parallel(threads, b.div(cycles, threads), func(b *Builder, thread Value) {
			room := room.in(b, b.at(heap, i8, b.Mul(thread, room.bytes)))
			b.each(b.part(shares, threads, thread, 1, shares), func(share Value) {
				digits := b.digits(share, parts)
				rows, columns := b.part(tiles, down, digits[2], c.rows, g.sizeM), b.part(panels, across, digits[1], c.width, g.sizeN)
				g.writeShare(b, c.locate(b, c.batch, digits[0]), room, rows, columns)
			})
		})
	})
}

// part is the i-th of parts even pieces of so many units, which are size long and end at limit.
func (b *Builder) part(units, parts, i Value, size int, limit Value) interval {
	if parts.is(1) {
		return interval{Int(0), limit, count(size)}
	}
	border := func(i Value) Value { return b.Mul(b.div(b.Mul(units, i), parts), count(size)) }
	return interval{border(i), b.min(border(b.Add(i, Int(1))), limit), count(size)}
}

// share cuts C into at most so many pieces, such that the largest is done soonest. Pieces above each other pack the
// same panels, and pieces beside each other read the same rows.
func (g blocking) share(b *Builder, pieces, tiles, panels Value) (across, down Value) {
	downFor := func(across Value) Value { return b.min(b.div(pieces, across), tiles) }
	most := b.min(pieces, panels)
	if pieces.is(1) || panels.is(1) {
		return Int(1), downFor(Int(1))
	}
	across = b.fold(interval{Int(1), b.Add(most, Int(1)), Int(1)}, []Value{Int(1), Int(1 << 62)}, func(across Value, best []Value) []Value {
		columns := b.min(b.Mul(b.ceilDiv(panels, across), count(g.width)), g.sizeN)
		time := b.Mul(b.Add(columns, count(g.width/8)), b.Add(b.ceilDiv(tiles, downFor(across)), Int(2)))
		better := b.less(time, best[1])
		return []Value{b.choose(better, across, best[0]), b.choose(better, time, best[1])}
	})[0]
	return across, downFor(across)
}

func (g *blocking) chooseBlocks(b *Builder) {
	size, width := int64(g.elem.Size()), count(g.width)
	near := b.less(b.Mul(g.sizeK, g.sizeN), Int(nearBytes/size+1))
	asIfPacked := b.both(b.equal(g.bk.stride(), g.sizeN), b.less(g.sizeN, count(g.width+1)))
	g.direct = b.both(b.both(truth(g.b.widening == nil && g.bk.linear()), g.bn.contiguous(b)),
		b.either(b.either(near, asIfPacked), b.less(g.sizeM, count(2*g.rows+1))))
	g.packsA = g.ak.linear() && g.am.linear() && g.am.stride().is(1) && !near.is(1) && g.guess(g.n) > g.width

	// A narrow B leaves room for a deeper block.
	block, columns := Int(int64(b.blockBytes)/size), b.roundUp(g.sizeN, width)
	deepest := b.min(b.max(b.div(block, columns), Int(panelBytes*int64(b.vectorBytes)/64/4)), Int(depthLimit))
	streams := b.both(g.direct, b.less(width, g.sizeN))
	deepest = b.choose(near, Int(depthLimit), b.choose(streams, Int(streamDepth), deepest))
	g.depth = b.ceilDiv(g.sizeK, b.ceilDiv(g.sizeK, deepest))
	g.breadth = b.choose(g.direct, columns, b.min(columns, b.max(width, b.roundDown(b.div(block, g.depth), width))))
}

// scratch is one thread's memory: the offsets of its parts, or, after in, their addresses.
type scratch struct {
	packedA, packedB, offsetsA, offsetsB, bytes Value
}

func (g blocking) scratch(b *Builder) (s scratch) {
	s.bytes = Int(0)
	reserve := func(unused Value, elements Value, elem Type) Value {
		offset := s.bytes
		s.bytes = b.Add(offset, b.choose(unused, Int(0), b.roundUp(b.Mul(elements, count(elem.Size())), Int(cacheLine))))
		return offset
	}
	s.packedB = reserve(g.direct, b.Mul(g.depth, g.breadth), g.elem)
	s.packedA = reserve(truth(!g.packsA), b.Mul(g.depth, count(packedTiles*packedRows)), g.elem)
	s.offsetsA = reserve(truth(g.ak.linear()), g.depth, i64)
	s.offsetsB = reserve(truth(g.bk.linear()), g.depth, i64)
	return s
}

func (s scratch) in(b *Builder, memory Value) scratch {
	for _, part := range []*Value{&s.packedA, &s.packedB, &s.offsetsA, &s.offsetsB} {
		*part = b.at(memory, i8, *part)
	}
	return s
}

// slab is a factor within one block of k.
type slab struct {
	factor
	// depth is the number of steps of k, and along gives the offset of each.
	depth Value
	along func(k Value) Value
}

// slab starts f's block at k. Where k is several loops to f, it puts their offsets in table.
func (f factor) slab(b *Builder, p point, x axis, k, depth, table Value) slab {
	f.Base = p[f.index]
	if x.linear() {
		f.Base = b.at(f.Base, f.Elem, x.offset(b, k))
		return slab{f, depth, func(i Value) Value { return b.Mul(i, x.stride()) }}
	}
	b.each(upTo(depth), func(i Value) { b.store(x.offset(b, b.Add(k, i)), b.at(table, i64, i)) })
	return slab{f, depth, func(i Value) Value { return b.load(b.at(table, i64, i), i64, 0) }}
}

// writeShare computes some rows and columns of one item's C.
func (g blocking) writeShare(b *Builder, p point, room scratch, rows, columns interval) {
	b.each(interval{columns.begin, columns.end, g.breadth}, func(left Value) {
		block := interval{left, b.min(b.Add(left, g.breadth), columns.end), columns.step}
		b.each(interval{Int(0), g.sizeK, g.depth}, func(k Value) {
			depth := b.min(g.depth, b.sub(g.sizeK, k))
			t := tile{
				blocking: &g, c: p[g.firstOutput()], fresh: b.equal(k, Int(0)),
				a: g.a.slab(b, p, g.ak, k, depth, room.offsetsA),
			}
			source := g.b.slab(b, p, g.bk, k, depth, room.offsetsB)
			panels := b.pick(g.direct,
				func() []Value { return []Value{b.at(source.Base, g.elem, left), g.bk.stride(), Int(1)} },
				func() []Value {
					source.pack(b, room.packedB, g.bn, g.bk, block, g.width)
					return []Value{room.packedB, count(g.width), depth}
				})
			t.panels, t.pitch, t.spacing = panels[0], panels[1], panels[2]
			g.writeRows(b, t, room, rows, block)
		})
	})
}

// writeRows passes rows of A by one block of B.
func (g blocking) writeRows(b *Builder, t tile, room scratch, rows, block interval) {
	if !g.packsA {
		b.each(rows, func(top Value) {
			t.writeRow(b, top, block, func(row Value) Value { return b.at(t.a.Base, t.a.Elem, g.am.offset(b, row)) })
		})
		return
	}
	source, step := t.a, count(packedTiles*g.rows)
	t.a.Elem, t.a.widening, t.a.along = g.elem, nil, func(k Value) Value { return b.Mul(k, Int(packedRows)) }
	b.each(interval{rows.begin, rows.end, step}, func(first Value) {
		group := interval{first, b.min(b.Add(first, step), rows.end), rows.step}
		source.pack(b, room.packedA, g.am, g.ak, group, packedRows)
		b.each(group, func(top Value) {
			panel := b.at(room.packedA, g.elem, b.Mul(b.div(b.sub(top, first), rows.step), b.Mul(source.depth, Int(packedRows))))
			t.writeRow(b, top, block, func(row Value) Value { return b.at(panel, g.elem, b.sub(row, top)) })
		})
	})
}
