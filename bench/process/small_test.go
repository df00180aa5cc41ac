package process

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

const small = "testdata/small.mlir"

// BenchmarkSmall runs a 64×64 tensor matmul. The peer gets its quickest form: no optimisation flag, and no library.
func BenchmarkSmall(b *testing.B) {
	r := &race{
		ours: pipeline{commands: [][]string{{"mlirjit", "run", small}}},
		theirs: pipeline{commands: [][]string{
			{mlirOpt, small, "--one-shot-bufferize", "--convert-linalg-to-loops", "--convert-scf-to-cf",
				"--convert-to-llvm", "--reconcile-unrealized-casts"},
			{mlirRunner},
		}},
	}
	for b.Loop() {
		if ours, theirs := r.lap(b); number(b, ours) != number(b, theirs) {
			b.Fatalf("mlirjit printed %q, and mlir-runner %q", ours, theirs)
		}
	}
	report(b, r)
	peak, _ := warmFootprint(b)
	b.ReportMetric(peak/1e6, "warm-peak-MB")
}

func TestAWarmRunIsSmallAndMapsNoLLVM(t *testing.T) {
	peak, mappings := warmFootprint(t)
	if peak >= 20e6 {
		t.Errorf("the peak of resident memory is %.1f MB", peak/1e6)
	}
	if !strings.Contains(mappings, "libc.so") || strings.Contains(mappings, "libLLVM") || strings.Contains(mappings, "libMLIR") {
		t.Errorf("the process maps:\n%s", mappings)
	}
}

// witness is unloaded when the program has run, and then prints what the kernel says of the process.
const witness = `
#include <stdio.h>

static void print(const char *path) {
  FILE *file = fopen(path, "r");
  for (int c; (c = getc(file)) != EOF;) putchar(c);
  fclose(file);
}

__attribute__((destructor)) static void report(void) {
  print("/proc/self/status");
  print("/proc/self/maps");
}
`

// warmFootprint returns the peak resident bytes of a warm run, and text that lists its mappings.
func warmFootprint(tb testing.TB) (peak float64, mappings string) {
	library := testenv.Library(tb, filepath.Join(tb.TempDir(), "witness.so"), witness)
	_, warm := pipeline{commands: [][]string{{"mlirjit", "run", small, "--lib", library}}}.coldAndWarm(tb)
	kilobytes := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(warm.output)
	if kilobytes == nil {
		tb.Fatalf("no VmHWM in:\n%s", warm.output)
	}
	return number(tb, kilobytes[1]) * 1024, warm.output
}

func number(tb testing.TB, text string) float64 {
	tb.Helper()
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	must(tb, err)
	return value
}
