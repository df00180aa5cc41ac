package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// WriteText writes the audit for a person.
func (a *Audit) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nTimeline of %s\n  %10s\t%10s\tstage\tstep\n", a.Source, "start", "took")
	for _, e := range a.Events {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", milliseconds(e.Start), milliseconds(e.Duration), e.Stage, e.name())
	}
	if len(a.Growth) > 0 {
		fmt.Fprintf(table, "\nGrowth over %d cycles\n  \tfirst\tlast\teach cycle\n", a.Cycles)
	}
	for _, g := range a.Growth {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", g.Resource, g.spell(float64(g.First)), g.spell(float64(g.Last)), g.spell(g.PerCycle))
	}
	section := func(title string, items []Item) {
		fmt.Fprintf(table, "\n%s\n", title)
		for _, item := range items {
			fmt.Fprintf(table, "  %s\t%s: %s\n", item.Kind, item.Subject, item.Detail)
		}
	}
	if len(a.Notes) > 0 {
		section("Notes", a.Notes)
	}
	if len(a.Findings) > 0 {
		section(counted(int64(len(a.Findings)), "finding"), a.Findings)
	} else {
		section("No findings", nil)
	}
	return table.Flush()
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%7.3f ms", d.Seconds()*1e3) }

func (e Event) name() string { return strings.TrimSpace(e.Action + " " + e.Subject) }

// WriteJSON writes the audit for a script.
func (a *Audit) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(a)
}

// traceEvent is an event of Chrome's trace format, whose times are microseconds.
type traceEvent struct {
	Name     string  `json:"name"`
	Category string  `json:"cat"`
	Phase    string  `json:"ph"`
	Start    float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Args     *Item   `json:"args,omitempty"`
}

// WriteTrace writes the timeline for Perfetto, with the findings as instants at its end.
func (a *Audit) WriteTrace(w io.Writer) error {
	const complete, instant = "X", "i"
	events := []traceEvent{}
	end := 0.0
	for _, e := range a.Events {
		start, duration := float64(e.Start)/1e3, float64(e.Duration)/1e3
		events = append(events, traceEvent{e.name(), string(e.Stage), complete, start, duration, 1, 1, nil})
		end = max(end, start+duration)
	}
	for _, item := range a.Findings {
		events = append(events, traceEvent{item.Kind + " " + item.Subject, "finding", instant, end, 0, 1, 1, &item})
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events})
}
