package array

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapMemory returns zeroed memory between two pages that cannot be touched, so that a loop that runs off an argument
// faults there and does not overwrite its neighbour.
func mapMemory(size int) ([]byte, error) {
	page := os.Getpagesize()
	pages := size/page + 1
	mapping, err := unix.Mmap(-1, 0, (pages+2)*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	memory := mapping[page:][:pages*page]
	if size >= 4<<20 {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // fewer page faults, where the kernel allows it
	}
	return memory[:size:size], unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE)
}
