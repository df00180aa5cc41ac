package lifecycle

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// nameOf returns a thread's name, unless it has ended. One that was joined is listed for a moment longer.
func nameOf(id int) (name string, alive bool) {
	const flagsField, flagExiting = 6, 0x4
	content, _ := os.ReadFile("/proc/self/task/" + strconv.Itoa(id) + "/stat")
	stat := string(content)
	begin, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if begin < 0 || len(fields) <= flagsField {
		return "", false
	}
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	return stat[begin+1 : end], flags&flagExiting == 0
}

// leftThreads returns the threads that bear the module's name and, for an audit, the new ones that took a name of their
// own. Go's bear the process's.
func (m *Module) leftThreads(strays bool) []report.Thread {
	process, _ := nameOf(os.Getpid())
	// Nothing tells OpenMP's workers from other threads that inherited the name.
	openMP := m.libraries.OpenedOpenMP() && !strays
	var left []report.Thread
	for _, id := range library.Threads() {
		name, alive := nameOf(id)
		renamed := m.options.Audit && name != process && !strings.HasPrefix(name, threadPrefix) &&
			!slices.Contains(m.account.earlierThreads, id)
		if alive && (name == m.threadName() || renamed) {
			left = append(left, report.Thread{ID: id, Name: name, Engine: openMP && !renamed})
		}
	}
	return left
}
