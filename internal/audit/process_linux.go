package audit

// #cgo CFLAGS: -Wall -Wextra -Werror
// #include <malloc.h>
import "C"

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
)

// settle returns to the system what both allocators hold free, so that it does not pass for growth.
func settle() {
	debug.FreeOSMemory()
	C.malloc_trim(0)
}

// residentBytes leaves out the pages that files back, which come and go with the kernel's cache.
func residentBytes() int64 {
	var size, resident, shared int64
	_, _ = fmt.Sscan(string(readProc("statm")), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

func heapBytes() int64 {
	info := C.mallinfo2()
	return int64(info.uordblks + info.hblkhd)
}

func threadCount() int64     { return countProc("task") }
func descriptorCount() int64 { return countProc("fd") }
func mappingCount() int64    { return int64(bytes.Count(readProc("maps"), []byte("\n"))) }

// A module is mapped through /proc, so a process that has run one can read it.
func readProc(name string) []byte {
	text, _ := os.ReadFile("/proc/self/" + name)
	return text
}

func countProc(name string) int64 {
	entries, _ := os.ReadDir("/proc/self/" + name)
	return int64(len(entries))
}
