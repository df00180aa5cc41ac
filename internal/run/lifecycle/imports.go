package lifecycle

import (
	"slices"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/dl"
	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/support"
)

// choose is the import order. It returns the zero Import for a name that nothing defines.
func (m *Module) choose(name string, host *artifact.Host) (native.Import, error) {
	if own := m.native.Lifecycle(name); own.Function != nil {
		return own, nil
	}
	if host != nil && m.options.Hosts[host.Name] != nil {
		return native.Import{Function: m.image.At(host.Stub)}, nil
	}
	if address := m.libraries.Lookup(name); address != nil {
		if free := freeFor(name); free != "" {
			m.librarysFree = m.libraries.Lookup(free)
		}
		return native.Import{Function: address}, nil
	}
	for _, s := range m.services {
		if provided := s.Provide(name); provided.Function != nil {
			return provided, nil
		}
	}
	if address := support.Lookup(name); address != nil {
		return native.Import{Function: address}, nil
	}
	if address, err := m.libraries.Runtime(name); address != nil || err != nil {
		return native.Import{Function: address}, err
	}
	if wrapper := m.native.Wrap(name); wrapper.Function != nil {
		return wrapper, nil
	}
	return native.Import{Function: library.System(name)}, nil
}

// freeFor names the function that frees the buffers which lowered code allocates with a function, if that is one.
func freeFor(allocator string) string {
	switch allocator {
	case "malloc", "aligned_alloc":
		return "free"
	case "_mlir_memref_to_llvm_alloc", "_mlir_memref_to_llvm_aligned_alloc":
		return "_mlir_memref_to_llvm_free"
	}
	return ""
}

func (m *Module) resolve(name string, host *artifact.Host) (native.Import, error) {
	chosen, err := m.choose(name, host)
	if err != nil {
		return chosen, err
	}
	var address unsafe.Pointer
	if chosen.Context == nil {
		address = chosen.Function
	}
	for _, s := range m.services {
		if replacement := s.Interpose(name, address); replacement.Function != nil {
			return replacement, nil
		}
	}
	return chosen, nil
}

func (m *Module) bindImports() error {
	defer m.account.record("bind", "", time.Now())
	hosts := make(map[string]*artifact.Host, len(m.program.Hosts))
	for i := range m.program.Hosts {
		hosts[m.program.Hosts[i].Symbol] = &m.program.Hosts[i]
	}
	imports := make([]native.Import, len(m.program.Imports))
	var unresolved []string
	for i, imp := range m.program.Imports {
		var err error
		if imports[i], err = m.resolve(imp.Name, hosts[imp.Name]); err != nil {
			return err
		}
		switch {
		case imports[i].Function != nil || imp.Optional:
		case hosts[imp.Name] != nil:
			unresolved = append(unresolved, hosts[imp.Name].Name)
		default:
			unresolved = append(unresolved, imp.Name)
		}
	}
	if unresolved != nil {
		slices.Sort(unresolved)
		return &UnresolvedError{Names: slices.Compact(unresolved)}
	}
	// A library, or a host function in free's place, may keep or free a buffer that it is given.
	if m.program.PlainBuffers && !m.libraries.Imported() && m.options.Hosts["free"] == nil {
		m.native.ReclaimBuffers()
	}
	addresses, err := m.native.Link(imports)
	if err != nil {
		return err
	}
	for i, imp := range m.program.Imports {
		m.image.Bind(imp.Slots, addresses[i])
		if m.program.SharesCode && m.libraries.Imported() && hosts[imp.Name] != nil {
			if holder, found := dl.Holding(uintptr(addresses[i])); found {
				m.libraryCalls = append(m.libraryCalls, boundImport{imp.Slots, holder})
			}
		}
	}
	return nil
}

type boundImport struct {
	slots  []artifact.Slot
	holder dl.Object
}

// unbindUnloaded keeps a late callback from jumping to where a library was, and where another may be by then.
func (m *Module) unbindUnloaded() {
	for _, imp := range m.libraryCalls {
		if !imp.holder.Loaded() {
			m.image.Bind(imp.slots, native.Unloaded())
		}
	}
}
