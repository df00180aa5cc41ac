package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// timeline prints the time of each stage for --verbose.
type timeline struct {
	verbose bool
	stage   string
	began   time.Time
}

// begin ends the stage before.
func (t *timeline) begin(stage string) {
	t.end()
	t.stage, t.began = stage, time.Now()
}

func (t *timeline) end() {
	if t.stage != "" {
		t.note(t.stage, formatNanoseconds(float64(time.Since(t.began))))
	}
	t.stage = ""
}

func (t *timeline) note(subject, text string) {
	if t.verbose {
		fmt.Fprintf(os.Stderr, "mlirjit: %-14s %s\n", subject, text)
	}
}

func (t *timeline) endCompile(job driver.Job, result *driver.Result) {
	if result.Cached {
		t.stage = "look up"
	}
	t.end()
	switch {
	case result.Cached:
		t.note("cache", "hit")
	case job.NoCache || job.Options.Emit != protocol.EmitProgram:
		t.note("cache", "not used")
	case result.CacheError != nil:
		t.note("cache", "miss, and not stored: "+result.CacheError.Error())
	default:
		t.note("cache", "miss")
	}
}

// formatNanoseconds gives three digits.
func formatNanoseconds(value float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if value < 999.5 {
			return fmt.Sprintf("%.3g %s", value, unit)
		}
		value /= 1000
	}
	return fmt.Sprintf("%.2f s", value)
}

// statusLine shows on a terminal which stage a slow compile has reached.
type statusLine struct {
	subject string

	mu    sync.Mutex
	stage string
	began time.Time
	timer *time.Timer
	drawn bool
}

const (
	statusDelay   = time.Second
	statusRefresh = 100 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

func (s *statusLine) show(stage string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.stage = stage
	if s.timer == nil {
		s.began, s.timer = time.Now(), time.AfterFunc(statusDelay, s.draw)
	}
}

func (s *statusLine) draw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if s.stage == "" || err != nil {
		return
	}
	text := []rune(fmt.Sprintf("%4.1f s  %s  %s", time.Since(s.began).Seconds(), s.stage, s.subject))
	if width > 0 {
		text = text[:min(len(text), width-1)] // a line that wraps cannot be erased
	}
	fmt.Fprint(os.Stderr, eraseLine, string(text))
	s.drawn = true
	s.timer.Reset(statusRefresh)
}

func (s *statusLine) erase() {
	if s.drawn {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	s.drawn = false
}

// clear removes the line for good.
func (s *statusLine) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.stage = ""
	if s.timer != nil {
		s.timer.Stop()
	}
}

// Write puts text on standard error, in place of the line.
func (s *statusLine) Write(text []byte) (int, error) {
	s.clear()
	return os.Stderr.Write(text)
}
