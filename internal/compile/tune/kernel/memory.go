package kernel

const cacheLine = 64

// at is the address of base[index].
func (b *Builder) at(base Value, elem Type, index Value) Value {
	switch {
	case index.is(0):
		return base
	case index.known() && index.n == int64(int16(index.n)):
		return b.op(pointer, 0, "llvm.getelementptr %s[%d] : (!llvm.ptr) -> !llvm.ptr, %s", base, index.n, elem.stored())
	}
	return b.op(pointer, 0, "llvm.getelementptr %s[%s] : (!llvm.ptr, i64) -> !llvm.ptr, %s", base, index, elem.stored())
}

func (b *Builder) load(from Value, elem Type, lanes int) Value {
	v := b.effect(elem.stored(), lanes, "llvm.load %s {alignment = %d : i64} : !llvm.ptr -> %s",
		from, elem.Size(), elem.stored().of(lanes))
	if elem == i1 {
		return b.convert("llvm.trunc", v, i1)
	}
	return v
}

func (b *Builder) store(v, to Value) {
	if v.elem == i1 {
		v = b.convert("llvm.zext", v, i8)
	}
	b.Do("llvm.store %s, %s {alignment = %d : i64} : %s, !llvm.ptr", v, to, v.elem.Size(), v.typ())
}

// loadStrided reads elements that lie stride apart, and no byte beyond the last. The span must be whole unless the stride
// is 0, 1 or 2.
func (b *Builder) loadStrided(from Value, elem Type, s span, stride Value) Value {
	lanes := s.lanes
	switch {
	case lanes <= 1 || stride.is(1):
		return b.loadSpan(from, elem, s)
	case stride.is(0):
		return b.splat(b.load(from, elem, 0), lanes)
	case stride.is(2):
		reach := b.sub(b.Add(s.active, s.active), Int(1))
		low := b.loadSpan(from, elem, span{lanes, b.min(reach, count(lanes))})
		high := b.loadSpan(b.at(from, elem, count(lanes-1)), elem, span{lanes, b.sub(reach, count(lanes-1))})
		return b.shuffle(low, high, lanes, func(i int) int { return 2*i + 2*i/lanes })
	}
	v := b.poison(elem.computed(), lanes)
	for i := range lanes {
		v = b.insert(v, b.load(b.at(from, elem, b.Mul(stride, count(i))), elem, 0), i)
	}
	return v
}

// storeStrided needs a whole span unless the stride is 1.
func (b *Builder) storeStrided(v, to Value, s span, stride Value) {
	if v.lanes <= 1 || stride.is(1) {
		b.storeSpan(v, to, s)
		return
	}
	for i := range v.lanes {
		b.store(b.extract(v, i), b.at(to, v.elem, b.Mul(stride, count(i))))
	}
}

// span is a run of vector lanes, of which only the first active may touch memory.
type span struct {
	lanes  int
	active Value
}

func whole(lanes int) span { return span{lanes, count(lanes)} }

func (s span) isWhole() bool { return s.active.is(int64(s.lanes)) }

func (b *Builder) mask(s span) Value {
	return b.less(b.iota(i32, s.lanes), b.splat(b.convert("llvm.trunc", s.active, i32), s.lanes))
}

// loadSpan gives zero in the lanes that are not active.
func (b *Builder) loadSpan(from Value, elem Type, s span) Value {
	if s.isWhole() {
		return b.load(from, elem, s.lanes)
	}
	elem = elem.computed()
	mask, zero := b.mask(s), b.atEntry(elem, s.lanes, "llvm.mlir.zero : "+elem.of(s.lanes))
	return b.effect(elem, s.lanes, "llvm.intr.masked.load %s, %s, %s {alignment = %d : i32} : (!llvm.ptr, %s, %s) -> %s",
		from, mask, zero, elem.Size(), mask.typ(), zero.typ(), zero.typ())
}

func (b *Builder) storeSpan(v, to Value, s span) {
	if s.isWhole() {
		b.store(v, to)
		return
	}
	mask := b.mask(s)
	b.Do("llvm.intr.masked.store %s, %s, %s {alignment = %d : i32} : %s, %s into !llvm.ptr",
		v, to, mask, v.elem.Size(), v.typ(), mask.typ())
}

// streamAlignment is what stream needs of an address.
const streamAlignment = 16

func (b *Builder) canStream(to Value) Value {
	return b.equal(b.binary("and", b.convert("llvm.ptrtoint", to, i64), Int(streamAlignment-1)), Int(0))
}

// stream stores past the caches, which saves reading the line first. Other threads see the bytes after endStream.
func (b *Builder) stream(v, to Value) {
	b.Do("llvm.store %s, %s {alignment = %d : i64, nontemporal} : %s, !llvm.ptr", v, to, streamAlignment, v.typ())
}

func (b *Builder) endStream() { b.Do("llvm.fence seq_cst") }

func (b *Builder) prefetch(address Value) {
	b.Do(`"llvm.intr.prefetch"(%s) <{rw = 0 : i32, hint = 3 : i32, cache = 1 : i32}> : (!llvm.ptr) -> ()`, address)
}

// withHeap runs body with bytes of memory that start on a cache line.
func (b *Builder) withHeap(bytes Value, body func(room Value)) {
	if bytes.is(0) {
		body(b.poison(pointer, 0))
		return
	}
	const buffer = "memref<?xi8>"
	heap := b.effect(buffer, 0, "memref.alloc(%s) {alignment = %d : i64} : %s", b.toIndex(bytes), cacheLine, buffer)
	body(b.Address(heap.name, buffer, i8, Int(0)))
	b.Do("memref.dealloc %s : %s", heap, buffer)
}

// adviseHugePages asks Linux for huge pages under a large buffer, which saves most of the faults of filling it.
func (b *Builder) adviseHugePages(start, bytes Value) {
	const hugePage, madvHugePage = 2 << 20, "14"
	if b.library.taken("madvise") {
		return
	}
	b.when(b.less(Int(2*hugePage-1), bytes), func() {
		b.library.declare("madvise", "(i64, i64, i32) -> i32")
		address := b.convert("llvm.ptrtoint", start, i64)
		begin, end := b.roundUp(address, Int(hugePage)), b.roundDown(b.Add(address, bytes), Int(hugePage))
		b.effect(i32, 0, "llvm.call @madvise(%s, %s, %s) : (i64, i64, i32) -> i32", begin, b.sub(end, begin), b.constant(madvHugePage, i32, 0))
	})
}
