package fault

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

const enginePath = "/proc/self/exe"

// object is what an ELF file tells of its code. Whatever cannot be read is left out of the backtrace.
type object struct {
	path, name string
	symbols    []elf.Symbol
	debug      *dwarf.Data
}

func (o *object) isEngine() bool { return o.path == enginePath }

func openObject(path string) *object {
	o := &object{path: path, name: path}
	if o.isEngine() {
		o.name, _ = os.Executable()
	}
	if file, err := elf.Open(path); err == nil {
		defer file.Close()
		o.read(file)
	}
	return o
}

// Places returns a function that tells where a call in program was made, from its return address: the innermost
// function's name and "file:line:column". Either is empty if it is not known.
func Places(program *artifact.Program) func(returnAddress artifact.Offset) (function, place string) {
	o := new(object)
	if file, err := elf.NewFile(bytes.NewReader(program.Bytes)); err == nil {
		o.read(file)
	}
	return func(returnAddress artifact.Offset) (string, string) {
		call := o.framesAt(uint64(returnAddress) - 1)[0]
		return call.function, call.place
	}
}

func (o *object) read(file *elf.File) {
	if o.symbols, _ = file.Symbols(); len(o.symbols) == 0 {
		o.symbols, _ = file.DynamicSymbols()
	}
	if !o.isEngine() {
		o.debug, _ = file.DWARF()
	}
}

// framesAt returns at least one frame, the innermost first.
func (o *object) framesAt(address uint64) []frame {
	outer := frame{function: o.symbolAt(address), object: o, address: address}
	if o.debug == nil {
		return []frame{outer}
	}
	entries := o.debug.Reader()
	unit, err := entries.SeekPC(address)
	if err != nil {
		return []frame{outer}
	}
	lines, _ := o.debug.LineReader(unit)
	if lines == nil {
		return []frame{outer}
	}

	// Each inlined call that holds the address gives the place in the frame before it, and starts a new one.
	frames := []frame{outer}
	place := placeOf(lines, address)
	files := lines.Files()
	for {
		entry, _ := entries.Next()
		if entry == nil || entry.Tag == dwarf.TagCompileUnit {
			break
		}
		if entry.Tag != dwarf.TagInlinedSubroutine || !o.holds(entry, address) {
			continue
		}
		number := func(attribute dwarf.Attr) int { n, _ := entry.Val(attribute).(int64); return int(n) }
		if file := number(dwarf.AttrCallFile); file >= 0 && file < len(files) {
			frames[len(frames)-1].place = spellPlace(files[file], number(dwarf.AttrCallLine), number(dwarf.AttrCallColumn))
		}
		frames = append(frames, frame{function: o.originName(entry), object: o, address: address})
	}
	frames[len(frames)-1].place = place
	slices.Reverse(frames)
	return frames
}

func (o *object) symbolAt(address uint64) string {
	for _, symbol := range o.symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && address-symbol.Value < symbol.Size {
			return symbol.Name
		}
	}
	if o.isEngine() {
		return runtime.FuncForPC(uintptr(address)).Name() // a stripped executable still names its Go functions
	}
	return ""
}

// placeOf reads the whole table, because LineReader.SeekPC expects its sequences in the order of their addresses.
func placeOf(lines *dwarf.LineReader, address uint64) string {
	row := dwarf.LineEntry{EndSequence: true}
	for next := row; lines.Next(&next) == nil; row = next {
		if !row.EndSequence && row.Address <= address && address < next.Address {
			return spellPlace(row.File, row.Line, row.Column)
		}
	}
	return ""
}

func spellPlace(file *dwarf.LineFile, line, column int) string {
	switch {
	case file == nil:
		return ""
	case line == 0:
		return file.Name
	case column == 0:
		return fmt.Sprintf("%s:%d", file.Name, line)
	default:
		return fmt.Sprintf("%s:%d:%d", file.Name, line, column)
	}
}

func (o *object) holds(entry *dwarf.Entry, address uint64) bool {
	ranges, _ := o.debug.Ranges(entry)
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

func (o *object) originName(entry *dwarf.Entry) string {
	offset, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	entries := o.debug.Reader()
	entries.Seek(offset)
	origin, _ := entries.Next()
	if origin == nil {
		return ""
	}
	name, _ := origin.Val(dwarf.AttrName).(string)
	return name
}
