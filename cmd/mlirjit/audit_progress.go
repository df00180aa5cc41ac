package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// progressBar shows on a terminal how many of an audit's cycles have run.
type progressBar struct {
	total   int
	enabled bool
	drawn   time.Time
}

func newProgressBar(total int) *progressBar {
	return &progressBar{total: total, enabled: total > 1 && term.IsTerminal(int(os.Stderr.Fd()))}
}

func (b *progressBar) show(done int) {
	if !b.enabled || time.Since(b.drawn) < statusRefresh {
		return
	}
	const width = 30
	fmt.Fprintf(os.Stderr, "%s[%-*s] %d/%d cycles", eraseLine, width, strings.Repeat("#", width*done/b.total), done, b.total)
	b.drawn = time.Now()
}

func (b *progressBar) clear() {
	if b.enabled {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
