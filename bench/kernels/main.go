// Command kernels measures tuned code beside its peers, in one process, and prints a Markdown table.
//
//	go run ./bench/kernels matmul [-chart docs/matmul.svg]    against OpenBLAS
//	go run ./bench/kernels memory                             against memcpy
//	go run ./bench/kernels ops                                against plain loops at -O3
//	go run ./bench/kernels models [-gflop resnet=7.7] FOLDER  whole programs, against both
//
// It builds the executables, unless MLIRJIT_TEST_BIN names a folder that has them, as bin does after `make build`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

var (
	cpu      = flag.String("cpu", "", "compile for this `processor` and not for the host's")
	core     = flag.String("core", "", "make OpenBLAS use the kernels of this `processor`, such as Haswell")
	chart    = flag.String("chart", "", "draw the matmul figures into this SVG `file`")
	only     = flag.String("only", "", "measure only the rows whose name has this `text`")
	duration = flag.Duration("time", 300*time.Millisecond, "how long to measure each figure")
)

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: kernels matmul|memory|ops|models [flags] [FOLDER]")
		flag.PrintDefaults()
	}
	benchmarks := map[string]func(){"matmul": matmul, "memory": memory, "ops": ops, "models": models}
	if len(os.Args) < 2 || benchmarks[os.Args[1]] == nil {
		flag.Usage()
		os.Exit(2)
	}
	check(flag.CommandLine.Parse(os.Args[2:]))
	check(os.Setenv("MLIRJIT_COMPILER", executable("mlirjit-compiler")))
	benchmarks[os.Args[1]]()
}

func executable(name string) string { return filepath.Join(must(testenv.Bin()), name) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
