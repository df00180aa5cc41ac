package codegen

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// describeImage fills in what only the linked image tells, and makes its imports weak.
func (g *generator) describeImage(image []byte) error {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return err
	}
	symbols, err := file.Symbols()
	if err != nil {
		return err
	}
	addresses := make(map[string]uint64, len(symbols))
	for _, symbol := range symbols {
		addresses[symbol.Name] = symbol.Value
	}
	for _, wanted := range g.offsets {
		if *wanted.offset = artifact.Offset(addresses[wanted.symbol]); *wanted.offset == 0 {
			return fmt.Errorf("the linked image lacks %s", wanted.symbol)
		}
	}
	g.manifest.Imports, err = takeImports(file, image)
	return err
}

// takeImports reads the imports from the relocations, since the code generator adds some that the IR does not show.
func takeImports(file *elf.File, image []byte) ([]artifact.Import, error) {
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	slots := make([][]artifact.Slot, len(symbols)+1)
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // ELF's name
			continue
		}
		relocations := make([]elf.Rela64, section.Size/section.Entsize)
		if err := binary.Read(section.Open(), file.ByteOrder, relocations); err != nil {
			return nil, err
		}
		for _, r := range relocations {
			index := elf.R_SYM64(r.Info)
			slots[index] = append(slots[index], artifact.Slot{At: artifact.Offset(r.Off), Addend: r.Addend})
		}
	}

	const infoField = 4
	table := image[file.SectionByType(elf.SHT_DYNSYM).Offset:]
	var imports []artifact.Import
	for i, symbol := range symbols {
		// The table starts with a null symbol that DynamicSymbols leaves out.
		index := i + 1
		if symbol.Section != elf.SHN_UNDEF || slots[index] == nil {
			continue
		}
		imports = append(imports, artifact.Import{Name: symbolOf(symbol.Name), Optional: elf.ST_BIND(symbol.Info) == elf.STB_WEAK, Slots: slots[index]})
		table[index*elf.Sym64Size+infoField] = elf.ST_INFO(elf.STB_WEAK, elf.ST_TYPE(symbol.Info))
	}
	return imports, nil
}
