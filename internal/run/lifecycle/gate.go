package lifecycle

import (
	"context"
	"math/bits"
	"runtime"
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

// gate counts running calls until it is shut. Each of Go's processors counts in a lane of its own, so that calls on
// several cores write to no common cache line.
type gate struct {
	lanes []lane
	shut  atomic.Bool
	// left gets a signal when a call leaves after the gate is shut.
	left chan struct{}
}

type lane struct {
	calls atomic.Int64
	_     [120]byte // neighbouring cache lines are fetched in pairs
}

const maxLanes = 64

// The runtime keeps these two for outside use (go.dev/issue/67401). Nothing public gives the processor's number.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func (g *gate) init() {
	g.lanes = make([]lane, min(1<<bits.Len(uint(runtime.GOMAXPROCS(0)-1)), maxLanes))
	g.left = make(chan struct{}, 1)
}

// enter returns the lane to leave by. The caller must then look whether the gate is shut, and if so only leave.
func (g *gate) enter() *lane {
	l := &g.lanes[procPin()&(len(g.lanes)-1)]
	procUnpin()
	l.calls.Add(1)
	return l
}

func (g *gate) leave(l *lane) {
	l.calls.Add(-1)
	if g.shut.Load() {
		g.signal()
	}
}

func (g *gate) signal() {
	select {
	case g.left <- struct{}{}:
	default:
	}
}

func (g *gate) running() (calls int) {
	for i := range g.lanes {
		calls += int(g.lanes[i].calls.Load())
	}
	return calls
}

// wait returns when no call runs behind a shut gate. Only one goroutine may wait at a time.
func (g *gate) wait(ctx context.Context) error {
	for g.running() > 0 {
		select {
		case <-g.left:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
