package kernel

// packedRows is the pitch of a packed panel of A, which is no less than the rows of any tile.
const packedRows = 8

// packer copies a part of a slab into panels, widened. A panel has columns.step of the columns, and for each k a row of
// pitch elements.
type packer struct {
	slab
	to      Value
	elem    Type
	across  axis
	columns interval
	pitch   int
}

// pack copies columns of the axis across, in the way that suits the slab's layout. The axis down is k's.
func (s slab) pack(b *Builder, to Value, across, down axis, columns interval, pitch int) {
	p := packer{slab: s, to: to, elem: s.Elem, across: across, columns: columns, pitch: pitch}
	if s.widening != nil {
		p.elem = s.widening.Type
	}
	stride := across.stride()
	switch {
	case !across.linear() && stride.is(1):
		p.byRuns(b)
	case down.linear() && down.stride().is(1) && !stride.is(1):
		p.byTransposes(b)
	default:
		b.ifElse(across.contiguous(b), func() { p.byRows(b) }, func() { p.byElements(b, Int(0)) })
	}
}

// place is where the element of a column for k = 0 goes.
func (p packer) place(b *Builder, column Value) Value {
	column = b.sub(column, p.columns.begin)
	panel := b.div(column, p.columns.step)
	return b.at(p.to, p.elem, b.Add(b.Mul(panel, b.Mul(p.depth, count(p.pitch))), b.sub(column, b.Mul(panel, p.columns.step))))
}

func (p packer) row(b *Builder, place, k Value) Value {
	return b.at(place, p.elem, b.Mul(k, count(p.pitch)))
}

func (p packer) source(b *Builder, column Value) Value {
	return b.at(p.Base, p.Elem, p.across.offset(b, column))
}

// byRows is for contiguous columns. It reads each row from end to end.
func (p packer) byRows(b *Builder) {
	begin, end, step := p.columns.begin, p.columns.end, p.columns.step
	// A panel is copied whole as long as a vector of pitch stays within the columns.
	wholeEnd := b.Add(begin, b.roundDown(b.max(Int(0), b.sub(b.sub(end, begin), Int(int64(p.pitch)-step.n))), step))
	panelSize := b.Mul(p.depth, count(p.pitch))
	b.each(upTo(p.depth), func(k Value) {
		from := b.at(p.Base, p.Elem, p.along(k))
		copyPanels := func(columns interval, to []Value, active func(column Value) Value) []Value {
			return b.foldAny(columns, to, func(column Value, to []Value) []Value {
				b.store(p.widen(b, b.loadSpan(b.at(from, p.Elem, column), p.Elem, span{p.pitch, active(column)})), to[0])
				return []Value{b.at(to[0], p.elem, panelSize)}
			})
		}
		to := copyPanels(interval{begin, wholeEnd, step}, []Value{p.row(b, p.to, k)}, func(Value) Value { return count(p.pitch) })
		if extent := p.across.extents[0]; !extent.known() || extent.n%step.n != 0 || step.n != int64(p.pitch) {
			copyPanels(interval{wholeEnd, end, step}, to, func(column Value) Value { return b.sub(end, column) })
		}
	})
}

// byRuns is for columns that are contiguous in short runs, as the rows of an image are.
func (p packer) byRuns(b *Builder) {
	lanes, run := b.lanes(p.elem), p.across.extents[len(p.across.extents)-1]
	toMultiple := func(x, of Value) Value { return b.sub(b.Add(b.roundDown(x, of), of), x) }
	b.doWhile([]Value{p.columns.begin}, func(state []Value) ([]Value, Value) {
		column := state[0]
		length := b.min(b.min(toMultiple(column, run), toMultiple(column, p.columns.step)), b.min(b.sub(p.columns.end, column), count(lanes)))
		from, to := p.source(b, column), p.place(b, column)
		copyRun := func(s span) {
			b.each(upTo(p.depth), func(k Value) {
				b.storeSpan(p.widen(b, b.loadSpan(b.at(from, p.Elem, p.along(k)), p.Elem, s)), p.row(b, to, k), s)
			})
		}
		b.ifElse(b.equal(length, count(lanes)), func() { copyRun(whole(lanes)) }, func() { copyRun(span{lanes, length}) })
		next := b.Add(column, length)
		return []Value{next}, b.less(next, p.columns.end)
	})
}

// byTransposes is for columns that are each contiguous in k. It turns squares of them over in registers.
func (p packer) byTransposes(b *Builder) {
	side := min(8, b.lanes(p.elem))
	squares := b.roundDown(p.depth, count(side))
	b.each(interval{p.columns.begin, p.columns.end, count(side)}, func(left Value) {
		from, to := make([]Value, side), p.place(b, left)
		for i := range from {
			from[i] = p.source(b, b.min(b.Add(left, count(i)), b.sub(p.columns.end, Int(1))))
		}
		b.eachAny(interval{Int(0), squares, count(side)}, func(k Value) {
			square := make([]Value, side)
			for i := range square {
				square[i] = p.widen(b, b.load(b.at(from[i], p.Elem, k), p.Elem, side))
			}
			for i, row := range b.transpose(square) {
				b.store(row, p.row(b, p.row(b, to, k), count(i)))
			}
		})
	})
	b.when(b.less(squares, p.depth), func() { p.byElements(b, squares) })
}

// transpose turns a square over: in each round, rows that are apart exchange the lanes that are as far apart.
func (b *Builder) transpose(rows []Value) []Value {
	side := len(rows)
	for apart := 1; apart < side; apart *= 2 {
		for i := range rows {
			if i&apart != 0 {
				continue
			}
			upper, lower := rows[i], rows[i+apart]
			for _, shift := range []int{0, apart} {
				rows[i+shift] = b.shuffle(upper, lower, side, func(lane int) int {
					return lane&^apart + shift + (lane&apart)/apart*side
				})
			}
		}
	}
	return rows
}

// byElements is for any layout. It copies the rows from first on.
func (p packer) byElements(b *Builder, first Value) {
	b.each(interval{p.columns.begin, p.columns.end, Int(1)}, func(column Value) {
		from, to := p.source(b, column), p.place(b, column)
		b.each(interval{first, p.depth, Int(1)}, func(k Value) {
			b.store(p.widen(b, b.load(b.at(from, p.Elem, p.along(k)), p.Elem, 0)), p.row(b, to, k))
		})
	})
}
