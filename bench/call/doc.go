// Package call measures the Go library: a call against an empty cgo call, a module's life against MLIR's own engine, and
// how both scale.
//
//	make build && MLIRJIT_TEST_BIN=$PWD/bin go test -run '^$' -bench . ./bench/call
package call

// static void empty(void) {}
import "C"

// emptyCgoCall is the floor of any call into native code. It stands here because a test file cannot use cgo.
func emptyCgoCall() { C.empty() }
