package image

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// needsUnwinder reports whether a foreign frame can lie among the Program's own, or it catches exceptions. Otherwise a
// trap loses nothing by not finding the image's unwind tables.
func needsUnwinder(program *artifact.Program) bool {
	return program.SharesCode || slices.ContainsFunc(program.Imports, func(imp artifact.Import) bool {
		return strings.HasPrefix(imp.Name, "__kmpc_") || strings.Contains(imp.Name, "_personality_")
	})
}

// mapDirectly maps an image without the loader, and returns nil for one that needs it.
func mapDirectly(program *artifact.Program, l layout) []byte {
	if needsUnwinder(program) {
		return nil
	}
	memory, err := unix.Mmap(-1, 0, int(l.size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	if !copySegments(memory, program.Bytes, l) || !relocate(memory, l) || !protect(memory, l) {
		_ = unix.Munmap(memory)
		return nil
	}
	return memory
}

func copySegments(memory, file []byte, l layout) bool {
	for _, segment := range l.segments {
		if elf.ProgType(segment.Type) == elf.PT_TLS || segment.Align > uint64(os.Getpagesize()) {
			return false
		}
		if elf.ProgType(segment.Type) == elf.PT_LOAD {
			copy(memory[segment.Vaddr:], file[segment.Off:][:segment.Filesz])
		}
	}
	return true
}

// relocate applies the relocations by the load address. Those by an undefined symbol are the slots of the imports.
func relocate(memory []byte, l layout) bool {
	tags := map[elf.DynTag]uint64{}
	for _, segment := range l.segments {
		for at := uint64(0); elf.ProgType(segment.Type) == elf.PT_DYNAMIC && at < segment.Filesz; at += uint64(unsafe.Sizeof(elf.Dyn64{})) {
			entry, _ := read[elf.Dyn64](memory, segment.Vaddr+at)
			tags[elf.DynTag(entry.Tag)] = entry.Val
		}
	}
	base := uint64(uintptr(unsafe.Pointer(&memory[0])))
	for table, size := range map[elf.DynTag]elf.DynTag{elf.DT_RELA: elf.DT_RELASZ, elf.DT_JMPREL: elf.DT_PLTRELSZ} { //nolint:misspell // ELF's name
		for at := uint64(0); at < tags[size]; at += uint64(unsafe.Sizeof(elf.Rela64{})) {
			relocation, _ := read[elf.Rela64](memory, tags[table]+at)
			switch elf.R_X86_64(elf.R_TYPE64(relocation.Info)) {
			case elf.R_X86_64_RELATIVE:
				binary.NativeEndian.PutUint64(memory[relocation.Off:], base+uint64(relocation.Addend))
			case elf.R_X86_64_64, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_JMP_SLOT:
				symbol, _ := read[elf.Sym64](memory, tags[elf.DT_SYMTAB]+uint64(elf.R_SYM64(relocation.Info))*elf.Sym64Size)
				if elf.SectionIndex(symbol.Shndx) != elf.SHN_UNDEF {
					return false
				}
			default:
				return false
			}
		}
	}
	return true
}

func protect(memory []byte, l layout) bool {
	for _, segment := range l.segments {
		flags := elf.ProgFlag(segment.Flags)
		if elf.ProgType(segment.Type) != elf.PT_LOAD || flags&elf.PF_W != 0 {
			continue
		}
		access := unix.PROT_READ
		if flags&elf.PF_X != 0 {
			access |= unix.PROT_EXEC
		}
		if unix.Mprotect(memory[segment.Vaddr&^uint64(os.Getpagesize()-1):segment.Vaddr+segment.Memsz], access) != nil {
			return false
		}
	}
	return true
}
