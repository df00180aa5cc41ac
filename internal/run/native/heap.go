package native

// #include "internal.h"
import "C"

import (
	"cmp"
	"maps"
	"slices"
	"syscall"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// TrackHeap makes Wrap cover the allocator.
func (m *Module) TrackHeap() error {
	if !C.mlirjit_heap_start(m.c) {
		return syscall.ENOMEM
	}
	return nil
}

// FreeBlock frees a block that the module allocated.
func (m *Module) FreeBlock(block unsafe.Pointer) { C.mlirjit_free_block(m.c, block) }

// ReclaimBuffers has a call that is cut off free the blocks that it allocated. Only the module may keep or free those.
func (m *Module) ReclaimBuffers() { m.c.reclaims = true }

// FreeSpares frees the large blocks that were kept for the module's next allocations.
func (m *Module) FreeSpares() { C.mlirjit_free_spares(m.c) }

// Blocks sums the tracked blocks that are live by the place that allocated them, the most bytes first.
func (m *Module) Blocks() []report.Blocks {
	if m.c.heap == nil {
		return nil
	}
	blocks := make([]C.mlirjit_block, C.mlirjit_heap_blocks(m.c, nil, 0))
	count := int(C.mlirjit_heap_blocks(m.c, unsafe.SliceData(blocks), C.size_t(len(blocks))))
	sums := map[artifact.Offset]report.Blocks{}
	for _, block := range blocks[:min(count, len(blocks))] {
		var caller artifact.Offset
		if block.caller > m.c.image_begin && block.caller <= m.c.image_end {
			caller = artifact.Offset(block.caller - m.c.image_begin)
		}
		sum := sums[caller]
		sums[caller] = report.Blocks{Caller: caller, Count: sum.Count + 1, Bytes: sum.Bytes + int64(block.size)}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b report.Blocks) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Caller, b.Caller))
	})
}
