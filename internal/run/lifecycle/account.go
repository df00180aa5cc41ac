package lifecycle

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/report"
)

// account gathers a module's report.
type account struct {
	sync.Mutex
	report report.Report
	stage  report.Stage
	closed bool
	gone   bool
	// strays says that threads which the module started outlived it.
	strays bool
	// earlierThreads is, for an audit, the threads that ran before the load.
	earlierThreads []int
}

func (a *account) update(change func(*report.Report)) {
	a.Lock()
	defer a.Unlock()
	change(&a.report)
}

func (a *account) begin(stage report.Stage) { a.update(func(*report.Report) { a.stage = stage }) }

func (a *account) record(action, subject string, start time.Time) {
	a.update(func(r *report.Report) {
		r.Events = append(r.Events, report.Event{Stage: a.stage, Action: action, Subject: subject, Start: start, Duration: time.Since(start)})
	})
}

// close takes the last look at the state that goes with the module's code.
func (a *account) close(m *Module) {
	a.update(func(r *report.Report) {
		if !a.closed {
			a.closed, a.strays = true, m.native.StrayThreads() > 0
			m.addState(r)
		}
	})
}

func (a *account) keepCode(reason string) {
	a.update(func(r *report.Report) {
		if !a.gone {
			r.CodeKept = reason
		}
	})
}

func (a *account) codeGone(start time.Time) {
	a.record("unmap", "", start)
	a.update(func(r *report.Report) { a.gone, r.CodeKept = true, "" })
}

func (m *Module) addState(r *report.Report) {
	r.Blocks = m.native.Blocks()
	for _, s := range m.services {
		s.Report(r)
	}
}

// Report returns the events so far and, once the module has closed, what it left behind. It knows the threads of a
// module that has its own.
func (m *Module) Report() report.Report {
	m.account.Lock()
	r, closed, strays := m.account.report, m.account.closed, m.account.strays
	r.Events = slices.Clone(r.Events)
	if !closed {
		m.addState(&r)
	}
	m.account.Unlock()
	slices.SortStableFunc(r.Events, func(a, b report.Event) int { return a.Start.Compare(b.Start) })
	if closed && m.options.OwnThread {
		r.Threads = m.leftThreads(strays)
	}
	return r
}

const threadPrefix = "mlirjit:"

// threadName is that of the module's own thread, and so of each that is started from there and not renamed.
func (m *Module) threadName() string { return threadPrefix + strconv.FormatUint(m.serial, 36) }
