// Package audit judges what a module left behind, and shows it as text, as JSON and as a trace.
package audit

import (
	"slices"
	"time"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// Audit is the outcome of running a program one or more times. Its JSON form is read by users' scripts, so a field
// may be added but never renamed.
type Audit struct {
	Source string `json:"source"`
	// Cycles counts the cycles that ran, the one that failed included.
	Cycles int `json:"cycles"`
	// Events are those of the first cycle.
	Events []Event `json:"events"`
	// Findings are the faults of the program and its libraries. Notes are worth knowing, and nobody's fault.
	Findings []Item `json:"findings"`
	Notes    []Item `json:"notes"`
	// Growth is empty after a single cycle.
	Growth []Growth `json:"growth,omitempty"`
	// Error is what ended the last cycle, if it did not return.
	Error string `json:"error,omitempty"`
}

// Event is one step of a cycle. Its start counts from that of the first.
type Event struct {
	Stage    report.Stage  `json:"stage"`
	Action   string        `json:"action"`
	Subject  string        `json:"subject,omitempty"`
	Start    time.Duration `json:"start_ns"`
	Duration time.Duration `json:"duration_ns"`
}

// Call is the stage between a load and its teardown.
const Call report.Stage = "call"

// A Cycle loads the program, calls it and closes it. It returns the module's report even if it fails.
type Cycle func(number int) (report.Report, error)

// Run audits so many cycles of program. It stops at the first that fails, whose error it returns with the Audit.
func Run(program *artifact.Program, cycles int, cycle Cycle) (*Audit, error) {
	a := &Audit{Source: program.Source, Findings: []Item{}, Notes: []Item{}}
	judge := judge{program: program}
	var samples []sample
	var err error
	for a.Cycles < cycles && err == nil {
		a.Cycles++
		var r report.Report
		if r, err = cycle(a.Cycles); a.Cycles == 1 {
			a.Events = timeline(r.Events)
		}
		findings, notes := judge.leftovers(r)
		a.Findings, a.Notes = addNew(a.Findings, findings), addNew(a.Notes, notes)
		if err == nil && isSampled(a.Cycles, cycles) {
			samples = append(samples, measure(a.Cycles))
		}
	}
	a.Growth = growth(samples)
	for _, g := range a.Growth {
		if g.Steady {
			a.Findings = append(a.Findings, g.finding())
		}
	}
	if err != nil {
		a.Error = err.Error()
	}
	return a, err
}

func timeline(events []report.Event) []Event {
	events = slices.SortedStableFunc(slices.Values(events), func(a, b report.Event) int { return a.Start.Compare(b.Start) })
	steps := make([]Event, len(events))
	for i, e := range events {
		steps[i] = Event{e.Stage, e.Action, e.Subject, e.Start.Sub(events[0].Start), e.Duration}
	}
	return steps
}

// addNew keeps a fault that every cycle repeats from being listed for each.
func addNew(known, items []Item) []Item {
	earlier := known
	for _, item := range items {
		if !slices.ContainsFunc(earlier, func(k Item) bool { return k.Kind == item.Kind && k.Subject == item.Subject }) {
			known = append(known, item)
		}
	}
	return known
}
