package audit

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/bytesize"
)

// Growth is how one of the process's resources changed from the end of the first cycle, which warms it up, to the end
// of the last.
type Growth struct {
	Resource string  `json:"resource"`
	First    int64   `json:"first"`
	Last     int64   `json:"last"`
	PerCycle float64 `json:"per_cycle"`
	// Steady says that it grew as a leak does, rather than as an allocator or a runtime that settles.
	Steady bool `json:"steady"`

	isBytes bool
}

// A resource is something that a process can run out of.
type resource struct {
	name    string
	read    func() int64
	isBytes bool
	// noise is the most that the engine and Go's runtime add to it for reasons of their own.
	noise int64
}

func resources() []resource {
	return []resource{
		{name: "memory", read: residentBytes, isBytes: true, noise: 2 << 20},
		{name: "heap", read: heapBytes, isBytes: true, noise: 32 << 10},
		{name: "threads", read: threadCount, noise: 2},
		{name: "descriptors", read: descriptorCount},
		{name: "mappings", read: mappingCount, noise: 12},
	}
}

// A sample holds the amount of each resource after a cycle.
type sample struct {
	cycle   int
	amounts []int64
}

// intervals is how many stretches a long run is cut into. A sample costs far more than a cycle.
const intervals = 8

// isSampled picks the first cycle, the last, and some evenly between them.
func isSampled(cycle, cycles int) bool {
	return cycles > 1 && (cycle == 1 || (cycle-1)*intervals/(cycles-1) > (cycle-2)*intervals/(cycles-1))
}

func measure(cycle int) sample {
	settle()
	s := sample{cycle: cycle}
	for _, r := range resources() {
		s.amounts = append(s.amounts, r.read())
	}
	return s
}

func growth(samples []sample) []Growth {
	if len(samples) < 2 {
		return nil
	}
	first, last := samples[0], samples[len(samples)-1]
	var all []Growth
	for i, r := range resources() {
		rises := 0
		for j, s := range samples[1:] {
			if s.amounts[i] > samples[j].amounts[i] {
				rises++
			}
		}
		grown := last.amounts[i] - first.amounts[i]
		all = append(all, Growth{
			Resource: r.name,
			First:    first.amounts[i],
			Last:     last.amounts[i],
			PerCycle: float64(grown) / float64(last.cycle-first.cycle),
			Steady:   grown > r.noise && 4*rises > 3*(len(samples)-1),
			isBytes:  r.isBytes,
		})
	}
	return all
}

func (g Growth) finding() Item {
	return Item{Kind: "growth", Subject: g.Resource, Detail: g.spell(g.PerCycle) + " more with each cycle"}
}

func (g Growth) spell(amount float64) string {
	switch {
	case amount < 0:
		return "-" + g.spell(-amount)
	case g.isBytes:
		return bytesize.Format(int64(amount))
	case amount >= 100:
		return fmt.Sprintf("%.0f", amount)
	}
	return fmt.Sprintf("%.2g", amount)
}
