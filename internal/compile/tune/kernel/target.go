package kernel

import "slices"

// Target is what the generators know of the processor and of the rules for floating point.
type Target struct {
	vectorBytes, registers int
	// blockBytes is the share of the second-level cache that a packed block may fill.
	blockBytes int
	// masks says that the processor loads and stores some lanes of a vector, if they have 4 or 8 bytes.
	masks bool
	// strict forbids fusing and reordering floating-point arithmetic.
	strict bool
}

// lanes is the number of elements in a vector register.
func (t Target) lanes(elem Type) int { return t.vectorBytes / elem.Size() }

// TargetFor describes an x86-64 processor, given LLVM's names of its features.
func TargetFor(features []string, strict bool) Target {
	switch {
	case slices.Contains(features, "avx512f"):
		return Target{vectorBytes: 64, registers: 32, blockBytes: 512 << 10, masks: true, strict: strict}
	case slices.Contains(features, "avx"):
		return Target{vectorBytes: 32, registers: 16, blockBytes: 256 << 10, masks: true, strict: strict}
	}
	return Target{vectorBytes: 16, registers: 16, blockBytes: 128 << 10, strict: strict}
}
