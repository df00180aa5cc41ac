package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mlirjit/mlirjit"
)

// plainLoops lowers with no tuning, and frees its buffers as ours does.
const plainLoops = "builtin.module(convert-elementwise-to-linalg,one-shot-bufferize{bufferize-function-boundaries " +
	"function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline,convert-bufferization-to-memref," +
	"convert-linalg-to-loops,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-math-to-libm,convert-to-llvm," +
	"reconcile-unrealized-casts)"

func compileTuned(source string) *mlirjit.Program {
	return must(mlirjit.Compile(context.Background(), []byte(source), &mlirjit.CompileOptions{CPU: *cpu, NoCache: true}))
}

func compilePlain(source string) *mlirjit.Program {
	options := &mlirjit.CompileOptions{CPU: *cpu, NoCache: true, OptLevel: mlirjit.O3, Pipeline: plainLoops}
	return must(mlirjit.Compile(context.Background(), []byte(source), options))
}

// A contender is one function to time, bound to its arguments.
type contender struct {
	module *mlirjit.Module
	call   *mlirjit.Binding
	// settle is the time that its threads keep spinning after a call.
	settle time.Duration
}

func enter(program *mlirjit.Program, threads int, name string, variables ...any) contender {
	module := must(program.Load(&mlirjit.LoadOptions{Threads: threads}))
	return contender{module: module, call: must(module.Bind(name, variables...))}
}

// race gives each contender's median seconds for a call, and closes it. They take turns, so that noise hits them alike.
func race(contenders ...contender) []float64 {
	const turns = 3
	samples := make([][]float64, len(contenders))
	for turn := range turns {
		for i, c := range contenders {
			if turn == 0 {
				check(c.call.Do())
			}
			for end := time.Now().Add(*duration / turns); time.Now().Before(end); {
				start := time.Now()
				check(c.call.Do())
				samples[i] = append(samples[i], time.Since(start).Seconds())
			}
			time.Sleep(c.settle)
		}
	}
	medians := make([]float64, len(contenders))
	for i, c := range contenders {
		slices.Sort(samples[i])
		medians[i] = samples[i][len(samples[i])/2]
		check(c.module.Close())
	}
	return medians
}

func random[T int8 | int32 | float32 | float64](shape ...int) *mlirjit.MemRef[T] {
	count := 1
	for _, size := range shape {
		count *= size
	}
	data := make([]T, count)
	for i := range data {
		data[i] = T(rand.Float64()*4 - 2)
	}
	return new(must(mlirjit.View(data, shape...)))
}

func wanted(name string) bool { return strings.Contains(name, *only) }

func printHeader(columns ...string) {
	printRow(columns...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(columns)-1))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func percent(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) }

// figure has three digits, or all those before the point.
func figure(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%#.3g", x)
}
