package library

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/dl"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// Destroy runs, in reverse, the destroy hook of each library that no other module uses. That of a library which cannot
// unload waits until the process is exiting, since nothing could revive it.
func (s *Set) Destroy(exiting bool) {
	for s.undestroyed > 0 {
		s.undestroyed--
		l := s.listed[s.undestroyed]
		registry.Lock()
		l.users--
		due := l.users == 0 && l.state == initialised && (l.pinned == "" || exiting)
		if due {
			l.markDestroyed()
			l.busy = make(chan struct{})
		}
		registry.Unlock()
		if due {
			start := time.Now()
			s.Thread(l.hooks.destroy, nil)
			s.Record("destroy hook", l.path, start)
		}
	}
}

// Close closes, in reverse, each library that no other module holds, and returns those that are still loaded. It calls
// closed after each.
func (s *Set) Close(closed func()) []report.Library {
	for s.unclosed > 0 {
		s.unclosed--
		l := s.listed[s.unclosed]
		registry.Lock()
		l.holders--
		last := l.holders == 0
		if last && l.busy == nil {
			l.busy = make(chan struct{})
		}
		registry.Unlock()
		if last {
			start := time.Now()
			s.closing = append(s.closing, l)
			l.keepWhatRuns()
			l.handle.Close(s.Thread)
			s.Record("close", l.path, start)
			closed()
		}
	}
	stayed := s.stayed()
	if len(s.closing) > 0 {
		// What waited for these goes first, or a new load could put a library of the same name at the same address.
		sweep()
		registry.Lock()
		for _, l := range s.closing {
			if !l.loaded() {
				delete(registry.libraries, l.id)
			}
			l.settle()
		}
		registry.Unlock()
		s.closing = nil
	}
	return stayed
}

// Finalise stands in for Close when the process is ending and other threads may still be running the libraries' code. It
// runs their destructors in Close's order, where the loader would choose the opposite one, and unmaps nothing.
func (s *Set) Finalise() {
	var listed, stillNeeded []dl.Object
	for _, l := range s.listed {
		listed = append(listed, l.object)
	}
	for s.unclosed > 0 {
		s.unclosed--
		l := s.listed[s.unclosed]
		registry.Lock()
		l.holders--
		last := l.holders == 0
		registry.Unlock()
		// What dlclose would not unload is left to the loader.
		if !last || l.foreign || l.pinned != "" || slices.Contains(stillNeeded, l.object) {
			stillNeeded = append(stillNeeded, l.handle.Dependencies(listed)...)
		} else {
			l.handle.Finalise(s.Thread)
		}
	}
}

func (s *Set) stayed() []report.Library {
	var stayed []report.Library
	engineOpened := s.engineOpened
	for _, l := range s.listed {
		engineOpened = append(engineOpened, l.foundations...)
		switch {
		case !slices.Contains(s.closing, l):
			stayed = append(stayed, report.Library{Path: l.path, Reason: "another module uses it", Shared: true})
		case slices.Contains(l.running, l.object):
			stayed = append(stayed, report.Library{Path: l.path, Reason: threadRuns})
		case !l.loaded():
			stayed = append(stayed, l.stayedDependencies()...)
		case l.foreign && l.pinned == "":
			stayed = append(stayed, report.Library{Path: l.path, Reason: "it was loaded before it was listed", Shared: true})
		default:
			stayed = append(stayed, report.Library{Path: l.path, Reason: l.whyStayed()})
		}
	}
	for i, object := range engineOpened {
		if slices.Index(engineOpened, object) == i {
			stayed = append(stayed, report.Library{Path: object.Name, Reason: "the engine keeps it open, as it cannot unload", Engine: true})
		}
	}
	return stayed
}

// stayedDependencies returns those that came with l and will never go. Any other that stayed has another user.
func (l *library) stayedDependencies() []report.Library {
	var stayed []report.Library
	for _, object := range l.brought {
		if !object.Loaded() {
			continue
		}
		reason := threadRuns
		if !slices.Contains(l.running, object) {
			f, err := inspect(object.Name)
			if err != nil || !f.noDelete && len(f.unique) == 0 {
				continue
			}
			reason = f.whyStayed()
		}
		stayed = append(stayed, report.Library{Path: object.Name, Reason: "it came with " + filepath.Base(l.path) + ", and " + reason})
	}
	return stayed
}

// AfterUnload calls do once no library that may hold an address in the module is loaded. That may be at once, or later
// on another thread, or never. Unless it is at once, it returns the path of a library that it waits for.
func (s *Set) AfterUnload(sharesCode bool, do func()) string {
	keepers := s.keepers
	if sharesCode {
		keepers = append(keepers, s.imported...)
	}
	return afterUnload(keepers, do)
}

func afterUnload(objects []dl.Object, do func()) string {
	registry.Lock()
	i := slices.IndexFunc(objects, dl.Object.Loaded)
	if i < 0 {
		registry.Unlock()
		do()
		return ""
	}
	defer registry.Unlock()
	if registry.waiting == nil {
		registry.waiting = map[dl.Object][]func(){}
	}
	registry.waiting[objects[i]] = append(registry.waiting[objects[i]], func() { afterUnload(objects[i+1:], do) })
	return filepath.Clean(objects[i].Name)
}
