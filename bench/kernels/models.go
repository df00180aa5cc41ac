package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

var (
	plainToo = flag.String("plain", "Mnist", "also time plain loops for the models whose name has this `text`")
	work     = flag.String("gflop", "", "as `text=number`: the GFLOP of one call of the models whose name has this text, "+
		"to give their rate as a share of OpenBLAS's")
)

// A rate is how fast a model ran.
type rate struct {
	name      string
	perSecond float64
}

// models runs the @main of each file in a folder, checks its output against its CHECK lines, and times it.
func models() {
	files := must(filepath.Glob(filepath.Join(flag.Arg(0), "*.mlir")))
	if flag.NArg() != 1 || len(files) == 0 {
		log.Fatal("models needs one folder of .mlir files")
	}
	counted, gflop := "", 0.0
	if *work != "" {
		text, number, _ := strings.Cut(*work, "=")
		counted, gflop = text, must(strconv.ParseFloat(number, 64))
	}
	var rates []rate
	printHeader("Model", "Compile, s", "Compile, MB", "First call, ms", "Later calls, ms", "Plain loops, ms", "Speed-up")
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".mlir")
		if !wanted(name) {
			continue
		}
		checkOutput(file)
		source := must(os.ReadFile(file))
		program, compileSeconds, compileBytes := timeCompile(source)
		contenders := []contender{enterMain(program, 2)}
		start := time.Now()
		check(contenders[0].call.Do())
		first := time.Since(start).Seconds()
		if strings.Contains(name, *plainToo) {
			contenders = append(contenders, enterMain(compilePlain(string(source)), 1))
		}
		seconds, plain, speedUp := race(contenders...), "", ""
		if len(seconds) > 1 {
			plain, speedUp = figure(seconds[1]*1e3), figure(seconds[1]/seconds[0])+"×"
		}
		printRow(name, figure(compileSeconds), figure(compileBytes/1e6), figure(first*1e3), figure(seconds[0]*1e3), plain, speedUp)
		if gflop > 0 && strings.Contains(name, counted) {
			rates = append(rates, rate{name, gflop / seconds[0]})
		}
	}
	s := shape{m: 2048, n: 2048, k: 2048}
	seconds := race(enterOpenBLAS(2, random[float32](s.m, s.k), random[float32](s.k, s.n), random[float32](s.m, s.n)))
	peer := s.operations() / seconds[0] / 1e9
	fmt.Printf("\nIn the same run, OpenBLAS did an f32 matmul of %v on two threads at %.0f GFLOP/s.\n", s, peer)
	for _, r := range rates {
		fmt.Printf("%s does %g GFLOP a call, so it runs at %.0f GFLOP/s, or %s of that rate.\n", r.name, gflop, r.perSecond, percent(r.perSecond/peer))
	}
}

// checkOutput runs a file with the command line, and has FileCheck read what it prints.
func checkOutput(file string) {
	fileCheck := exec.Command(testenv.LLVM+"/bin/FileCheck", file)
	fileCheck.Stdin = bytes.NewReader(must(exec.Command(executable("mlirjit"), "run", "--no-cache", file).Output()))
	if complaint, err := fileCheck.CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%.2000s", file, err, complaint)
	}
}

// timeCompile also gives the most memory that the compiler's process had.
func timeCompile(source []byte) (program *mlirjit.Program, seconds, peakBytes float64) {
	start := time.Now()
	compiler := must(mlirjit.NewCompiler(1))
	program = must(compiler.Compile(context.Background(), source, &mlirjit.CompileOptions{CPU: *cpu, NoCache: true}))
	seconds = time.Since(start).Seconds()
	for _, list := range must(filepath.Glob("/proc/self/task/*/children")) {
		for child := range strings.FieldsSeq(string(must(os.ReadFile(list)))) {
			status, _ := os.ReadFile("/proc/" + child + "/status")
			if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
				peakBytes = max(peakBytes, 1024*must(strconv.ParseFloat(strings.Fields(peak)[0], 64)))
			}
		}
	}
	check(compiler.Close())
	return program, seconds, peakBytes
}

// enterMain loads a model with a printer that prints nothing.
func enterMain(program *mlirjit.Program, threads int) contender {
	silent := map[string]any{"printMemrefF32": func(mlirjit.MemRef[float32]) {}}
	module := must(program.Load(&mlirjit.LoadOptions{Threads: threads, Funcs: silent}))
	return contender{module: module, call: must(module.Bind("main"))}
}
