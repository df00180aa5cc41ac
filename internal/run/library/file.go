package library

import (
	"bytes"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// fileID tells files apart. A loaded library keeps its inode alive, so a rebuilt one has another.
type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, error) {
	info, err := os.Stat(path)
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return fileID{}, err
	}
	if !info.Mode().IsRegular() {
		return fileID{}, errors.New("not a regular file")
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}, nil
}

// file is what a library's ELF tables say of how it loads and unloads.
type file struct {
	needed []string
	// The loader searches runPath after LD_LIBRARY_PATH. It searches oldRunPath before, but only if there is no runPath.
	runPath, oldRunPath []string
	noDelete            bool
	// unique is its symbols of the binding that makes the loader keep their definer for good.
	unique []string
	// threadDestructors says that it can register destructors of thread-local objects.
	threadDestructors bool
	// startsThreads says that it can, and cleansUp that it may have a destructor or an exit handler that ends them.
	startsThreads, cleansUp bool
}

var errCutShort = errors.New("invalid ELF header, or the file was cut short")

const bindGNUUnique = elf.STB_LOOS

func inspect(path string) (file, error) {
	object, size, done, err := openELF(path)
	if err != nil {
		return file{}, err
	}
	defer done()
	// The loader would map what is missing, and die of SIGBUS.
	for _, segment := range object.Progs {
		if segment.Off+segment.Filesz > uint64(size) {
			return file{}, errCutShort
		}
	}
	var f file
	strs := func(tag elf.DynTag) []string { values, _ := object.DynString(tag); return values }
	f.needed = strs(elf.DT_NEEDED)
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
	folders := func(tag elf.DynTag) []string { return filepath.SplitList(origin.Replace(strings.Join(strs(tag), ":"))) }
	if f.runPath = folders(elf.DT_RUNPATH); len(f.runPath) == 0 {
		f.oldRunPath = folders(elf.DT_RPATH)
	}
	flags, _ := object.DynValue(elf.DT_FLAGS_1)
	f.noDelete = len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_NODELETE != 0
	// The compiler's start-up files add one destructor, which runs the exit handlers.
	const oneDestructor = 8
	destructors, _ := object.DynValue(elf.DT_FINI_ARRAYSZ)
	f.cleansUp = len(destructors) > 0 && destructors[0] > oneDestructor
	eachSymbol(object, f.noteSymbol)
	return f, nil
}

func (f *file) noteSymbol(name []byte, binding elf.SymBind, defined bool) {
	if defined {
		if binding == bindGNUUnique {
			f.unique = append(f.unique, string(name))
		}
		return
	}
	switch name := string(name); {
	case strings.HasPrefix(name, "__cxa_thread_atexit"):
		f.threadDestructors = true
	case name == "__cxa_atexit":
		f.cleansUp = true
	case name == "pthread_create", name == "thrd_create", strings.HasPrefix(name, "_ZNSt6thread15_M_start_thread"):
		f.startsThreads = true
	}
}

func openELF(path string) (object *elf.File, size int64, done func(), err error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, 0, nil, errors.Unwrap(err)
	}
	done = func() { _ = source.Close() }
	info, err := source.Stat()
	if err == nil {
		object, err = elf.NewFile(source)
	}
	if err == nil {
		return object, info.Size(), done, nil
	}
	done()
	if _, invalid := errors.AsType[*elf.FormatError](err); invalid {
		return nil, 0, nil, errors.New("invalid ELF header")
	}
	return nil, 0, nil, errCutShort
}

// eachSymbol visits the dynamic symbols. elf.File.DynamicSymbols would allocate for each of a large library's.
func eachSymbol(object *elf.File, visit func(name []byte, binding elf.SymBind, defined bool)) {
	section := object.SectionByType(elf.SHT_DYNSYM)
	if section == nil || object.Class != elf.ELFCLASS64 || int(section.Link) >= len(object.Sections) {
		return
	}
	symbols, _ := section.Data()
	names, _ := object.Sections[section.Link].Data()
	for ; len(symbols) >= elf.Sym64Size; symbols = symbols[elf.Sym64Size:] {
		start := min(int(object.ByteOrder.Uint32(symbols)), len(names))
		name, _, _ := bytes.Cut(names[start:], []byte{0})
		visit(name, elf.ST_BIND(symbols[4]), elf.SectionIndex(object.ByteOrder.Uint16(symbols[6:])) != elf.SHN_UNDEF)
	}
}

// exportsOf returns the names that the library at path defines, without loading it.
func exportsOf(path string) map[string]bool {
	object, _, done, err := openELF(path)
	if err != nil {
		return nil
	}
	defer done()
	exports := map[string]bool{}
	eachSymbol(object, func(name []byte, _ elf.SymBind, defined bool) {
		if defined {
			exports[string(name)] = true
		}
	})
	return exports
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
