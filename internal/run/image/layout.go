package image

import (
	"debug/elf"
	"fmt"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// layout is what an image's program headers say.
type layout struct {
	segments []elf.Prog64
	size     uintptr
}

func readLayout(file []byte) (layout, error) {
	header, ok := read[elf.Header64](file, 0)
	l := layout{segments: make([]elf.Prog64, header.Phnum)}
	for i := 0; ok && i < len(l.segments); i++ {
		segment := &l.segments[i]
		*segment, ok = read[elf.Prog64](file, header.Phoff+uint64(i)*uint64(header.Phentsize))
		ok = ok && segment.Off <= uint64(len(file)) && segment.Filesz <= uint64(len(file))-segment.Off
		if elf.ProgType(segment.Type) == elf.PT_LOAD {
			l.size = max(l.size, uintptr(segment.Vaddr+segment.Memsz))
		}
	}
	if !ok {
		return layout{}, fmt.Errorf("%w: its segments lie outside the file", artifact.ErrDamaged)
	}
	return l, nil
}

// read copies an ELF structure, which is in the machine's byte order, out of data.
func read[T any](data []byte, offset uint64) (value T, ok bool) {
	size := int(unsafe.Sizeof(value))
	if offset > uint64(len(data)) {
		return value, false
	}
	ok = copy(unsafe.Slice((*byte)(unsafe.Pointer(&value)), size), data[offset:]) == size
	return value, ok
}
