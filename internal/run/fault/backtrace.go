package fault

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxShown keeps the trace of a deep recursion short.
	maxShown = 32
	// entryPrefix starts the name of the function through which the engine calls a module's.
	entryPrefix = "mlirjit.entry."
)

// frame is a call in progress, inlined or not.
type frame struct {
	function string
	// place is "file:line:column", if the object has line tables.
	place   string
	object  *object
	address uint64
	repeats int
}

func (f frame) String() string {
	text := f.function
	if text == "" {
		text = fmt.Sprintf("%#x", f.address)
	}
	switch {
	case f.place != "" && !f.object.isEngine():
		text += " at " + f.place
	case f.object.name != "":
		text += " in " + filepath.Base(f.object.name)
	}
	if f.repeats > 0 {
		text += fmt.Sprintf(" (%d times)", f.repeats+1)
	}
	return text
}

// isUsers is false for the engine, libc and the loader.
func (f frame) isUsers() bool {
	name := filepath.Base(f.object.name)
	return !f.object.isEngine() && !strings.HasPrefix(name, "libc.so") && !strings.HasPrefix(name, "ld-linux")
}

// printBacktrace takes the arguments that fault.h describes.
func printBacktrace(w io.Writer, arguments []string) {
	frames := userFrames(resolve(arguments))
	if len(frames) > 1 && slices.ContainsFunc(frames, frame.isUsers) {
		// Between a parallel loop and its body lie the engine's frames, which say nothing of the user's code.
		callers := slices.DeleteFunc(frames[1:], func(f frame) bool { return f.object.isEngine() })
		frames = frames[:1+len(callers)]
	}
	for i, f := range frames[:min(len(frames), maxShown)] {
		fmt.Fprintf(w, "  #%d %s\n", i, f)
	}
	if len(frames) > maxShown {
		fmt.Fprintln(w, "  ...")
	}
}

func resolve(arguments []string) (frames []frame) {
	objects := map[string]*object{}
	for ; len(arguments) >= 2; arguments = arguments[2:] {
		path := arguments[0]
		if objects[path] == nil {
			objects[path] = openObject(path)
		}
		var address uint64
		var repeats int
		if _, err := fmt.Sscanf(arguments[1], "%x %d", &address, &repeats); err != nil {
			break
		}
		frames = append(frames, objects[path].framesAt(address)...)
		frames[len(frames)-1].repeats = repeats
	}
	return frames
}

// userFrames drops the outer frames, in which the system and the engine started the user's code.
func userFrames(frames []frame) []frame {
	if entry := slices.IndexFunc(frames, func(f frame) bool { return strings.HasPrefix(f.function, entryPrefix) }); entry > 0 {
		return frames[:entry]
	}
	for i, f := range slices.Backward(frames) {
		if f.isUsers() {
			return frames[:i+1]
		}
	}
	return frames
}
