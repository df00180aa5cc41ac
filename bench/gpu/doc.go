// Package gpu measures the CPU device: a kernel against the same loop in scf.parallel, and a barrier against an empty
// cgo call.
//
//	make build && MLIRJIT_TEST_BIN=$PWD/bin go test -run '^$' -bench . ./bench/gpu
package gpu

// static void empty(void) {}
import "C"

// emptyCgoCall stands here because a test file cannot use cgo.
func emptyCgoCall() { C.empty() }
