package array

import "golang.org/x/sys/unix"

// adviseHugePages makes filling a large array several times faster, where the kernel allows it.
func adviseHugePages(memory []byte) {
	const worthwhile = 4 << 20
	if len(memory) >= worthwhile {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE)
	}
}
