package artifact

// Offset is the place of code or data in a mapped image, counted from its load address.
type Offset uint64

// Manifest is all that the run half knows of an image: it need not read the ELF tables to load one.
type Manifest struct {
	// Source is the name under which the source was compiled, as it stands in the line tables.
	Source string `json:"source"`
	// Arch is the instruction set, by Go's name for it.
	Arch string `json:"arch"`
	// CPU is the processor that the code was tuned for, and Features what it may use, both by LLVM's names.
	CPU      string   `json:"cpu"`
	Features []string `json:"features,omitempty"`

	Functions []Function `json:"functions,omitempty"`
	Imports   []Import   `json:"imports,omitempty"`
	Hosts     []Host     `json:"hosts,omitempty"`

	// Constructors and Destructors are in the order of the source's tables, not sorted.
	Constructors []Structor `json:"constructors,omitempty"`
	Destructors  []Structor `json:"destructors,omitempty"`

	// SharesCode says that the module may hand the address of a function to a library.
	SharesCode bool `json:"sharesCode,omitempty"`

	// PlainBuffers says that the module keeps no address in memory, so only its results outlive a call among the blocks
	// that the call allocated.
	PlainBuffers bool `json:"plainBuffers,omitempty"`

	// Device is where the module's kernels run, and is empty when it has none.
	Device       string        `json:"device,omitempty"`
	DeviceImages []DeviceImage `json:"deviceImages,omitempty"`
}

// Function is a function that the module defines.
type Function struct {
	Name string `json:"name"`
	Signature
	// Private marks a function that the source does not export. One is listed only if it could be an entry point.
	Private bool `json:"private,omitempty"`
	// Entry is void (uint64_t *frame), which calls the function. It is 0 when Uncallable gives a reason.
	Entry      Offset `json:"entry,omitempty"`
	Uncallable string `json:"uncallable,omitempty"`
}

// Import is a symbol that the image uses and does not define. To the system's loader every import is weak, so that
// mapping never fails on one; the engine then fills each slot, which is writable, with the address it chose.
type Import struct {
	Name string `json:"name"`
	// Optional marks a symbol that the source declared weak: when nothing defines it, its address is 0.
	Optional bool   `json:"optional,omitempty"`
	Slots    []Slot `json:"slots"`
}

// Slot is a word of the image that holds an import's address plus Addend.
type Slot struct {
	At     Offset `json:"at"`
	Addend int64  `json:"addend,omitempty"`
}

// Host is a function that the source declares and the host may define. To do so, the engine binds the import Symbol to
// Stub, which puts its arguments in a frame and passes that to CallHost.
type Host struct {
	Name string `json:"name"`
	Signature
	Symbol string `json:"symbol"`
	// Stub is 0 when Uncallable gives a reason.
	Stub       Offset `json:"stub,omitempty"`
	Uncallable string `json:"uncallable,omitempty"`
}

// Structor is a constructor or a destructor: void (void).
type Structor struct {
	Name     string `json:"name"`
	Priority int    `json:"priority"`
	Code     Offset `json:"code"`
}

// DeviceImage is the compiled form of one gpu.module, held in the image's data.
type DeviceImage struct {
	Name string `json:"name"`
	// Chip is the device architecture that it was compiled for, if the device has several.
	Chip    string   `json:"chip,omitempty"`
	Data    Offset   `json:"data"`
	Size    int64    `json:"size"`
	Kernels []string `json:"kernels,omitempty"`
}

// Function returns the function of that name, or nil.
func (m *Manifest) Function(name string) *Function {
	for i := range m.Functions {
		if m.Functions[i].Name == name {
			return &m.Functions[i]
		}
	}
	return nil
}
