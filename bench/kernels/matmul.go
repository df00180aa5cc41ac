package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"strings"
)

// A shape is the sizes of C[m,n] = A[m,k] B[k,n], and whether the compiler is left ignorant of them.
type shape struct {
	m, n, k int
	dynamic bool
}

func (s shape) String() string {
	name := fmt.Sprintf("%d×%d×%d", s.m, s.n, s.k)
	if s.dynamic {
		name += ", dynamic"
	}
	return name
}

func (s shape) operations() float64 { return 2 * float64(s.m) * float64(s.n) * float64(s.k) }

func (s shape) source(elem string) string {
	memref := func(rows, columns int) string {
		if s.dynamic {
			return "memref<?x?x" + elem + ">"
		}
		return fmt.Sprintf("memref<%dx%dx%s>", rows, columns, elem)
	}
	return strings.NewReplacer("ELEM", elem, "A", memref(s.m, s.k), "B", memref(s.k, s.n), "C", memref(s.m, s.n)).Replace(`
func.func @matmul(%a: A, %b: B, %c: C) {
  %zero = arith.constant 0.0 : ELEM
  linalg.fill ins(%zero : ELEM) outs(%c : C)
  linalg.matmul ins(%a, %b : A, B) outs(%c : C)
  return
}`)
}

var shapes = []shape{
	{64, 64, 64, false}, {67, 67, 67, true}, {128, 128, 128, false}, {127, 131, 137, false}, {256, 256, 256, true},
	{509, 509, 509, false}, {768, 768, 768, false}, {1021, 1021, 1021, true}, {1024, 1024, 1024, false},
	{2048, 2048, 2048, false}, {64, 2048, 2048, false}, {2048, 64, 2048, true}, {2048, 2048, 64, false},
	{64, 64, 2048, true}, {8, 1024, 1024, true}, {1024, 16, 1024, true},
}

var series = []string{"f32, 1 thread", "f32, 2 threads", "f64, 1 thread", "f64, 2 threads"}

// rates is GFLOP/s.
type rates struct{ ours, theirs float64 }

func matmul() {
	printHeader(append([]string{"M×N×K"}, series...)...)
	var bars []bar
	logSums := make([]float64, len(series))
	for _, s := range shapes {
		if !wanted(s.String()) {
			continue
		}
		cells, row := []string{s.String()}, bar{label: s.String()}
		for i, r := range append(raceMatmul[float32](s), raceMatmul[float64](s)...) {
			ratio := r.ours / r.theirs
			cells = append(cells, fmt.Sprintf("%.0f / %.0f = %s", r.ours, r.theirs, percent(ratio)))
			row.ratios, logSums[i] = append(row.ratios, ratio), logSums[i]+math.Log(ratio)
		}
		printRow(cells...)
		bars = append(bars, row)
	}
	cells := []string{"**Geometric mean**"}
	for _, sum := range logSums {
		cells = append(cells, "**"+percent(math.Exp(sum/float64(len(bars))))+"**")
	}
	printRow(cells...)
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart("Speed of linalg.matmul, as a share of OpenBLAS's", series, bars), 0o644))
	}
}

// raceMatmul measures on one thread and on two, and checks that both sides agree.
func raceMatmul[T float32 | float64](s shape) (all []rates) {
	program := compileTuned(s.source(elemName[T]()))
	a, b := random[T](s.m, s.k), random[T](s.k, s.n)
	for threads := 1; threads <= 2; threads++ {
		ours, theirs := random[T](s.m, s.n), random[T](s.m, s.n)
		seconds := race(enter(program, threads, "matmul", a, b, ours), enterOpenBLAS(threads, a, b, theirs))
		for i, want := range theirs.Data() {
			if got := ours.Data()[i]; !(math.Abs(float64(got-want)) < 1e-5*float64(s.k)) {
				log.Fatalf("%v: element %d is %v, and OpenBLAS has %v", s, i, got, want)
			}
		}
		all = append(all, rates{s.operations() / seconds[0] / 1e9, s.operations() / seconds[1] / 1e9})
	}
	return all
}
