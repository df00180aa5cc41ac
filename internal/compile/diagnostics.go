package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

const (
	maxDiagnostics = 40
	// maxMessage cuts off a message that quotes a whole constant.
	maxMessage = 2000
)

func (j *Job) add(d protocol.Diagnostic) {
	if len(d.Message) > maxMessage {
		d.Message = strings.ToValidUTF8(d.Message[:maxMessage], "") + "..."
	}
	full := len(j.reply.Diagnostics) >= maxDiagnostics && (d.Severity != protocol.Error || j.hasError())
	if !full && !slices.Contains(j.reply.Diagnostics, d) {
		j.reply.Diagnostics = append(j.reply.Diagnostics, d)
	}
}

func (j *Job) hasError() bool {
	return slices.ContainsFunc(j.reply.Diagnostics, func(d protocol.Diagnostic) bool { return d.Severity == protocol.Error })
}

func (j *Job) reportLLVM(message string, isError bool) {
	d := protocol.Diagnostic{Severity: protocol.Warning, Message: message, File: j.options.Name}
	if isError {
		d.Severity = protocol.Error
	}
	j.add(d)
}

func (j *Job) reportMLIR(d mlir.Diagnostic) {
	if j.options.Runner == nil {
		if d = reword(d); d.Message == "" {
			return
		}
	}
	if name := j.written[d.Location]; name != "" && d.Severity == protocol.Error && !strings.Contains(d.Message, "'"+name+"'") {
		d.Message = fmt.Sprintf("cannot lower '%s': %s", name, d.Message)
	}
	place := d.Location.Place()
	if place.Line == 0 {
		place.File = j.options.Name
	}
	located := j.file.Diagnostic(d.Severity, d.Message, place.File, place.Line, place.Column)
	located.Location = d.Location.String()
	j.add(located)
	for _, note := range d.Notes {
		j.reportMLIR(note)
	}
}

func (j *Job) rememberOps(module mlir.Op) {
	j.written = map[mlir.Location]string{}
	for _, op := range module.All()[1:] {
		// Implicit terminators share the location of the op around them, which comes first.
		if location := op.Location(); j.written[location] == "" {
			j.written[location] = op.Name()
		}
	}
}

// reword replaces advice that only fits MLIR's own tools, and empties a message that would not help our users.
func reword(d mlir.Diagnostic) mlir.Diagnostic {
	const advice = "is unknown here: lower it with its own tools first, to the dialects of upstream MLIR"
	switch {
	case strings.HasPrefix(d.Message, "see current operation"), strings.HasPrefix(d.Message, "Unhandled parameter attribute"):
		d.Message = ""
	case strings.HasPrefix(d.Message, "Dialect `'"):
		_, name, _ := strings.Cut(d.Message, "custom op ")
		name, _, _ = strings.Cut(name, "(tried")
		d.Message, d.Notes = "there is no op "+strings.TrimSpace(name), nil
	case strings.HasPrefix(d.Message, "Dialect `"):
		dialect, _, _ := strings.Cut(strings.TrimPrefix(d.Message, "Dialect `"), "'")
		d.Message, d.Notes = "the dialect '"+dialect+"' "+advice, nil
	case strings.Contains(d.Message, "with unregistered dialect"), strings.Contains(d.Message, "with an unregistered dialect"):
		d.Message, d.Notes = "this dialect "+advice, nil
	}
	return d
}
