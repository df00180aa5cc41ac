package main

// #include <malloc.h>
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// usage is what the process holds.
type usage struct{ threads, descriptors, mappings, resident, malloced int }

func (u usage) String() string {
	return fmt.Sprintf("%d threads, %d descriptors, %d mappings, %.2f MB, of which %d kB from malloc",
		u.threads, u.descriptors, u.mappings, float64(u.resident)/1e6, u.malloced/1e3)
}

func (u usage) exceeds(before usage) bool {
	// What malloc holds is known to the byte, so even a short soak shows one block lost in each round.
	const allowedGrowth, allowedMalloc = 2e6, 32e3
	return u.threads > before.threads || u.descriptors > before.descriptors || u.mappings > before.mappings ||
		u.resident-before.resident >= allowedGrowth || u.malloced-before.malloced >= allowedMalloc
}

func measure() (usage, error) {
	debug.FreeOSMemory()
	threads, threadsErr := os.ReadDir("/proc/self/task")
	descriptors, descriptorsErr := os.ReadDir("/proc/self/fd")
	mappings, mappingsErr := os.ReadFile("/proc/self/maps")
	memory, memoryErr := os.ReadFile("/proc/self/statm")
	var size, pages int
	_, scanErr := fmt.Sscan(string(memory), &size, &pages)
	heap := C.mallinfo2()
	return usage{len(threads), len(descriptors), bytes.Count(mappings, []byte("\n")), pages * os.Getpagesize(), int(heap.uordblks + heap.hblkhd)},
		errors.Join(threadsErr, descriptorsErr, mappingsErr, memoryErr, scanErr)
}

// startSpareThreads gives Go's scheduler more idle threads than it will need. It never ends one, so one that it started
// in mid-soak would look like a leak.
func startSpareThreads() {
	count := runtime.GOMAXPROCS(0) + 6
	var locked, done sync.WaitGroup
	locked.Add(count)
	for range count {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
