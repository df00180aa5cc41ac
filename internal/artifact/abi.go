package artifact

// Values cross between the host and a module in a frame: an array of 64-bit words that holds the arguments and then
// the results, each starting on a word.
//
//	scalar           its bits, little end first; whoever reads a narrow one ignores the bits above it
//	complex          the real part and then the imaginary part, packed as in C
//	ranked buffer    allocated pointer, aligned pointer, offset, the sizes, the strides
//	unranked buffer  the rank, and a pointer to the words of a ranked buffer
//
// A tensor travels as a memref with the identity layout, and the module never writes to one it was given. The caller
// frees a result's allocated pointer, once, unless it is an argument's or StaticBuffer. It also frees the words that
// an unranked result points to.

// StaticBuffer is the allocated pointer that MLIR gives a memref of a global.
const StaticBuffer = 0xdeadbeef

// Words is the room that a value of type t takes in a frame.
func (t Type) Words() int {
	switch {
	case t.Unranked:
		return 2
	case t.IsBuffer():
		return 3 + 2*len(t.Shape)
	default:
		return (t.Elem.Bits + 63) / 64
	}
}

// Words is the room that values of these types take in a frame.
func Words(types []Type) int {
	total := 0
	for _, t := range types {
		total += t.Words()
	}
	return total
}

// EnginePrefix starts the name of every import that only the engine provides. Released Programs import these names, so
// each keeps its meaning for good.
const EnginePrefix = "__mlirjit_"

const (
	// CallHost is void (int64_t index, uint64_t *frame). It runs the host's function for Manifest.Hosts[index].
	CallHost = EnginePrefix + "call_host"

	// Trap is void (const char *message, const char *place, int64_t a, int64_t b), and does not return. The place is
	// "file:line:column" or empty. With TrapValues the message holds two "%lld", for a and b; Trap's is plain text.
	Trap       = EnginePrefix + "trap"
	TrapValues = EnginePrefix + "trap_values"

	// Parallel is void (void (*body)(void *env, int64_t begin, int64_t end), void *env, int64_t count, int64_t cost).
	// It covers [0, count) with calls of body on the module's threads, the caller's among them, and returns when all
	// have. The cost estimates the CPU cycles of one index, so that small work can stay on the calling thread.
	Parallel = EnginePrefix + "parallel"

	// Threads is int64_t (void): the most threads that Parallel uses in this module.
	Threads = EnginePrefix + "threads"

	// PrintWide is void (const uint64_t *words, int64_t count, int64_t is_signed). It prints in decimal, to C's stdout
	// and with no newline, an integer of count words, the lowest first.
	PrintWide = EnginePrefix + "print_wide"
)
