package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// interrupt puts off Ctrl-C and its kin during work that would leave litter if it were cut short.
type interrupt struct {
	// ctx ends when a signal is caught.
	ctx    context.Context
	cancel context.CancelFunc

	signals, caught chan os.Signal
}

func newInterrupt() *interrupt {
	i := new(interrupt)
	i.ctx, i.cancel = context.WithCancel(context.Background())
	return i
}

// catch may be called many times.
func (i *interrupt) catch() {
	if i.signals != nil {
		return
	}
	i.signals, i.caught = make(chan os.Signal, 1), make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(i.signals, s)
		}
	}
	go func() {
		i.caught <- <-i.signals
		i.cancel()
	}()
}

// release ends the process by the signal that was caught, if any, which tells a shell to stop its loop or script too.
func (i *interrupt) release() {
	if i.signals == nil {
		return
	}
	signal.Stop(i.signals)
	close(i.signals)
	if s, ok := (<-i.caught).(syscall.Signal); ok && syscall.Kill(os.Getpid(), s) == nil {
		select {}
	}
}
