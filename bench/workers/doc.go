// Package workers measures the cost of handing work to other threads, beside MLIR's async runtime and OpenMP. Each
// program times itself, so start-up and compilation do not count:
//
//	go test ./bench/workers -run '^$' -bench . -benchtime 10x
package workers
