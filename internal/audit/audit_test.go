package audit

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

func TestSamplesCoverTheRun(t *testing.T) {
	for cycles, want := range map[int][]int{
		1:    nil,
		2:    {1, 2},
		5:    {1, 2, 3, 4, 5},
		1000: {1, 126, 251, 376, 501, 626, 751, 876, 1000},
	} {
		var got []int
		for cycle := 1; cycle <= cycles; cycle++ {
			if isSampled(cycle, cycles) {
				got = append(got, cycle)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("of %d cycles, sampled %v, want %v", cycles, got, want)
		}
	}
}

func TestOnlySteadyGrowthIsALeak(t *testing.T) {
	for _, c := range []struct {
		threads []int64
		steady  bool
	}{
		{[]int64{5, 5, 5, 5, 5}, false},
		{[]int64{5, 6}, false},
		{[]int64{5, 21, 21, 21, 21}, false},
		{[]int64{5, 9, 9, 12, 12}, false},
		{[]int64{5, 6, 7, 8, 9}, true},
	} {
		var samples []sample
		for i, count := range c.threads {
			samples = append(samples, sample{cycle: i + 1, amounts: slices.Repeat([]int64{count}, len(resources()))})
		}
		all := growth(samples)
		threads := all[slices.IndexFunc(all, func(g Growth) bool { return g.Resource == "threads" })]
		if threads.Steady != c.steady {
			t.Errorf("%v: steady is %v", c.threads, threads.Steady)
		}
	}
}

func TestLeftoversAreJudgedOnce(t *testing.T) {
	left := report.Report{
		Threads:   []report.Thread{{ID: 1, Name: "worker"}, {ID: 2, Name: "worker"}, {ID: 3, Name: "omp", Engine: true}},
		Libraries: []report.Library{{Path: "a.so", Reason: "NODELETE"}, {Path: "libomp.so", Reason: "NODELETE", Engine: true}},
		Async:     report.Async{Groups: 1},
		Images:    []report.Image{{Runtime: "hip", Name: "k", Repair: "unregistered for it"}, {Runtime: "cpu", Name: "k"}},
		Leftovers: []report.Leftover{{Kind: "device memory", Detail: "64 B never freed"}},
	}
	failure := errors.New("trap")
	a, err := Run(&artifact.Program{}, 10, func(number int) (report.Report, error) {
		if number == 2 {
			return left, failure
		}
		return left, nil
	})
	if !errors.Is(err, failure) || a.Cycles != 2 || a.Error != "trap" {
		t.Errorf("ended with %v and %q after %d cycles", err, a.Error, a.Cycles)
	}
	findings := []Item{
		{Kind: "thread", Subject: "worker", Detail: "2 threads still alive", Count: 2},
		{Kind: "library", Subject: "a.so", Detail: "still loaded: NODELETE"},
		{Kind: "async", Subject: "group", Detail: "1 group never released", Count: 1},
		{Kind: "image", Subject: "hip k", Detail: "unregistered for it"},
		{Kind: "other", Subject: "device memory", Detail: "64 B never freed"},
	}
	notes := []Item{
		{Kind: "thread", Subject: "omp", Detail: "1 thread still alive", Count: 1},
		{Kind: "library", Subject: "libomp.so", Detail: "still loaded: NODELETE"},
		{Kind: "image", Subject: "cpu k", Detail: "registered and unregistered"},
	}
	if !reflect.DeepEqual(a.Findings, findings) || !reflect.DeepEqual(a.Notes, notes) {
		t.Errorf("findings %+v\nnotes %+v", a.Findings, a.Notes)
	}
}
