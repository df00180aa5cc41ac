// Package process measures mlirjit as its users meet it: whole processes, from start to exit, side by side with
// mlir-opt piped to mlir-runner. The figures need the statically linked compiler that `make build` leaves:
//
//	export MLIRJIT_TEST_BIN=$PWD/bin
//	go test ./bench/process -run '^$' -bench Small
//	go test ./bench/process -run '^$' -bench Growth -benchtime 3x
//	go test ./bench/process -run '^$' -bench Folder -benchtime 3x -manifest "$PWD/programs/manifest.jsonl"
package process
