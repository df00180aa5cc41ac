package mlirjit

import (
	"fmt"
	"strconv"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/report"
)

// Report is the account of a module's life.
type Report struct {
	// Events are the steps of the load and of the teardown so far, in order.
	Events []Event
	// Leftovers is what outlived the module. It is complete once the module has closed.
	Leftovers []Leftover
}

// Event is one step of a load or a teardown.
type Event struct {
	Teardown bool
	// Action is what was done, such as "open" or "destructor", and Subject to what. Both are text for people.
	Action, Subject string
	Start           time.Time
	Duration        time.Duration
}

// Leftover is something that a module did not give back.
type Leftover struct {
	// Kind is "library", "thread", "code", "async" or "device image". Later releases may add kinds.
	Kind string
	// Name is the path of a library, the name of a thread or a device image, and otherwise empty.
	Name string
	// Detail says, for people, what is left or why.
	Detail string
	// Expected marks what is no fault of the module: the engine opened it by itself, or another module still uses it.
	Expected bool
}

// Report returns the module's events so far and, once it has closed, what it left behind.
func (m *Module) Report() Report {
	if m == nil || m.loaded == nil {
		return Report{}
	}
	r := m.loaded.Report()
	public := Report{Leftovers: leftovers(&r)}
	for _, e := range r.Events {
		public.Events = append(public.Events, Event{e.Stage == report.Teardown, e.Action, e.Subject, e.Start, e.Duration})
	}
	return public
}

func leftovers(r *report.Report) (left []Leftover) {
	for _, l := range r.Libraries {
		left = append(left, Leftover{"library", l.Path, l.Reason, l.Engine || l.Shared})
	}
	for _, t := range r.Threads {
		left = append(left, Leftover{"thread", t.Name, "thread " + strconv.Itoa(t.ID) + " is still alive", t.Engine})
	}
	if r.CodeKept != "" {
		left = append(left, Leftover{Kind: "code", Detail: r.CodeKept})
	}
	if a := r.Async; a != (report.Async{}) {
		detail := fmt.Sprintf("never released: %d tokens, %d values, %d groups", a.Tokens, a.Values, a.Groups)
		left = append(left, Leftover{Kind: "async", Detail: detail})
	}
	for _, image := range r.Images {
		if image.Repair != "" {
			left = append(left, Leftover{Kind: "device image", Name: image.Name, Detail: image.Repair})
		}
	}
	for _, other := range r.Leftovers {
		left = append(left, Leftover{Kind: other.Kind, Detail: other.Detail})
	}
	return left
}
