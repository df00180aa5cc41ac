package kernel

// tile writes the innermost part of a contraction, for one block of B.
type tile struct {
	*blocking
	a slab
	c Value
	// fresh is true in the first block of k.
	fresh Value
	// Element (k, j) of the panel at column n of the block is at panels[n*spacing + k*pitch + j].
	panels, pitch, spacing Value
}

// writeRow does the tiles of the block whose first row is top. Past the last row of C, a tile does that row again.
func (t tile) writeRow(b *Builder, top Value, block interval, rowOfA func(row Value) Value) {
	a, c := make([]Value, t.rows), make([]Value, t.rows)
	for i := range t.rows {
		row := b.Add(top, count(i))
		if i > 0 && (!t.sizeM.known() || t.sizeM.n%int64(t.rows) != 0 && int64(i) >= t.sizeM.n%int64(t.rows)) {
			row = b.min(row, b.sub(t.sizeM, Int(1)))
		}
		a[i], c[i] = rowOfA(row), b.at(t.c, t.elem, t.cm.offset(b, row))
	}
	b.each(block, func(left Value) {
		panel := b.at(t.panels, t.elem, b.Mul(b.sub(left, block.begin), t.spacing))
		columns, corner := b.sub(t.sizeN, left), make([]Value, t.rows)
		for i := range corner {
			corner[i] = b.at(c[i], t.elem, b.Mul(left, t.cn.stride()))
		}
		t.prefetchNext(b, corner)
		t.contiguously(b, corner, columns, func(c []Value) { t.dispatch(b, a, panel, c, columns) })
	})
}

// prefetchNext asks for the tile to the right of this one, if C is too large to be in the near caches already.
func (t tile) prefetchNext(b *Builder, c []Value) {
	large := b.less(count(b.blockBytes/t.elem.Size()), b.Mul(t.sizeM, t.sizeN))
	b.when(b.both(large, b.less(count(t.width), t.sizeN)), func() {
		for _, row := range c {
			for column := t.width; column < 2*t.width; column += cacheLine / t.elem.Size() {
				b.prefetch(b.at(row, t.elem, count(column)))
			}
		}
	})
}

// contiguously gives body the rows of a tile of C, or a copy if their elements are not neighbours.
func (t tile) contiguously(b *Builder, c []Value, columns Value, body func(c []Value)) {
	stride := t.cn.stride()
	if stride.is(1) {
		body(c)
		return
	}
	scattered, spare, rows := b.equal(b.equal(stride, Int(1)), truth(false)), b.stack(t.elem, t.rows*t.width), make([]Value, t.rows)
	for i := range rows {
		rows[i] = b.choose(scattered, b.at(spare, t.elem, count(i*t.width)), c[i])
	}
	copyTile := func(to []Value, toStride Value, from []Value, fromStride Value) {
		b.when(scattered, func() {
			b.each(upTo(b.min(columns, count(t.width))), func(j Value) {
				for i := range to {
					b.store(b.load(b.at(from[i], t.elem, b.Mul(j, fromStride)), t.elem, 0), b.at(to[i], t.elem, b.Mul(j, toStride)))
				}
			})
		})
	}
	copyTile(rows, Int(1), c, stride)
	body(rows)
	copyTile(c, stride, rows, Int(1))
}

// dispatch chooses the tile of full width, or the narrowest that holds the columns which are left.
func (t tile) dispatch(b *Builder, a []Value, panel Value, c []Value, columns Value) {
	lanes, width := b.lanes(t.elem), count(t.width)
	narrow := func(vectors int, columns Value) {
		spans := make([]span, vectors)
		for i := range spans {
			spans[i] = whole(lanes)
		}
		spans[vectors-1].active = b.sub(columns, count((vectors-1)*lanes))
		t.multiply(b, a, panel, c, spans)
	}
	var atLeast func(vectors int)
	atLeast = func(vectors int) {
		b.ifElse(b.either(truth(vectors*lanes == t.width), b.less(columns, count(vectors*lanes+1))),
			func() { narrow(vectors, columns) }, func() { atLeast(vectors + 1) })
	}
	edge, isEdge := func() { atLeast(1) }, b.less(columns, width)
	if t.sizeN.known() {
		left := t.sizeN.n % width.n
		edge = func() { narrow((int(left)+lanes-1)/lanes, Int(left)) }
		isEdge = b.either(truth(left == t.sizeN.n), b.both(truth(left > 0), isEdge))
	}
	b.ifElse(isEdge, edge, func() { t.multiply(b, a, panel, c, t.fullSpans(lanes)) })
}

// fullSpans covers a whole row of the tile. One long vector is less for LLVM to optimise than its registers would be.
func (t tile) fullSpans(lanes int) (spans []span) {
	if t.width&(t.width-1) == 0 {
		return []span{whole(t.width)}
	}
	for range t.width / lanes {
		spans = append(spans, whole(lanes))
	}
	return spans
}

// multiply adds the product of rows of A and a panel to rows of C.
func (t tile) multiply(b *Builder, a []Value, panel Value, c []Value, spans []span) {
	piece := func(row Value, j int) Value { return b.at(row, t.elem, count(j*spans[0].lanes)) }
	grid := func(cell func(i, j int) Value) (cells []Value) {
		for i := range a {
			for j := range spans {
				cells = append(cells, cell(i, j))
			}
		}
		return cells
	}
	sums := b.pick(b.both(truth(t.Start != nil), t.fresh),
		func() []Value { return grid(func(_, j int) Value { return b.splat(*t.Start, spans[j].lanes) }) },
		func() []Value {
			return grid(func(i, j int) Value { return b.loadSpan(piece(c[i], j), t.elem, spans[j]) })
		})
	sums = b.fold(upTo(t.a.depth), sums, func(k Value, sums []Value) []Value {
		offset, row := t.a.along(k), b.at(panel, t.elem, b.Mul(k, t.pitch))
		right := make([]Value, len(spans))
		for j, s := range spans {
			right[j] = b.loadSpan(piece(row, j), t.elem, s)
		}
		var left Value
		return grid(func(i, j int) Value {
			if j == 0 {
				left = b.splat(t.a.widen(b, b.load(b.at(a[i], t.a.Elem, offset), t.a.Elem, 0)), spans[0].lanes)
			}
			return b.multiplyAdd(left, right[j], sums[i*len(spans)+j])
		})
	})
	for i, sum := range sums {
		b.storeSpan(sum, piece(c[i/len(spans)], i%len(spans)), spans[i%len(spans)])
	}
}
