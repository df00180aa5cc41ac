package library

/*
#include <stdbool.h>
#include <stdint.h>
bool mlirjit_thread_origins(int thread, uintptr_t origins[2]);
*/
import "C"

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/dl"
)

// ThreadGrace is the time that a thread which has done its work gets to end.
const ThreadGrace = 100 * time.Millisecond

const threadRuns = "a thread that it started still runs, and it has no destructor that would end it"

// keepWhatRuns makes permanent each part of a busy library that dlclose would certainly unmap under a thread. A part with
// destructors is trusted to end its threads there, since nothing can keep it loaded once they have begun.
func (l *library) keepWhatRuns() {
	if l.pinned != "" || (!l.startsThreads || l.cleansUp) && len(l.brought) == 0 {
		return
	}
	for _, object := range threadOwners() {
		if slices.Contains(l.running, object) || object != l.object && !slices.Contains(l.brought, object) {
			continue
		}
		// GCC's OpenMP runtime has destructors, and leaves its workers running all the same.
		if !hasPrefix(filepath.Base(object.Name), "libgomp") && (l.partCleansUp(object) || threadsEnd(object)) {
			continue
		}
		if _, err := dl.Open(nil, object.Name, dl.Lazy|dl.NoLoad|dl.NoDelete); err == nil {
			l.running = append(l.running, object)
		}
	}
}

func (l *library) partCleansUp(object dl.Object) bool {
	if object == l.object {
		return l.cleansUp
	}
	f, err := inspect(object.Name)
	return err != nil || f.cleansUp
}

func threadsEnd(object dl.Object) bool {
	for start := time.Now(); slices.Contains(threadOwners(), object); {
		if time.Since(start) > ThreadGrace {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}

// threadOwners returns the objects in which the process's threads began.
func threadOwners() (owners []dl.Object) {
	deadline := time.Now().Add(ThreadGrace)
	for _, id := range Threads() {
		var origins [2]C.uintptr_t
		for !bool(C.mlirjit_thread_origins(C.int(id), &origins[0])) && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
		owner, found := dl.Holding(uintptr(origins[0]))
		if hasPrefix(filepath.Base(owner.Name), "libstdc++.") {
			owner, found = dl.Holding(uintptr(origins[1]))
		}
		if found && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// Threads returns the IDs of the process's threads, sorted.
func Threads() []int {
	entries, _ := os.ReadDir("/proc/self/task")
	var ids []int
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
