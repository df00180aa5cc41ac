package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

// enforce calls exceeded when a compile passes a limit, unless the returned function was called before.
func enforce(limits protocol.Limits, exceeded func(reason string)) (stop func()) {
	timeLimit := cmp.Or(limits.Time, protocol.DefaultTimeLimit)
	memoryLimit := cmp.Or(limits.Memory, protocol.DefaultMemoryLimit)
	done := make(chan struct{})
	go func() {
		deadline, tick := time.After(timeLimit), time.Tick(20*time.Millisecond)
		for {
			select {
			case <-done:
				return
			case <-deadline:
				exceeded(fmt.Sprintf("the compile passed its time limit of %v", timeLimit))
			case <-tick:
				if residentBytes() > memoryLimit {
					exceeded(fmt.Sprintf("the compiler passed its memory limit of %d MiB", memoryLimit>>20))
				}
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func residentBytes() int64 {
	var total, resident int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &total, &resident)
	return resident * int64(os.Getpagesize())
}
