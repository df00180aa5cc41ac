package protocol

import (
	"fmt"
	"strings"
)

// The severities of a Diagnostic.
const (
	Error   = "error"
	Warning = "warning"
	Note    = "note"
	Remark  = "remark"
)

// Diagnostic is one message of the compiler. A note follows the message that it belongs to.
type Diagnostic struct {
	Severity string `json:"severity"`
	Message  string `json:"message"`
	// Line and Column count from 1, the column in bytes, and are 0 when the place is unknown.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Excerpt is the source line, shortened if it is long, and Caret a line that points at the column in it.
	Excerpt string `json:"excerpt,omitempty"`
	Caret   string `json:"caret,omitempty"`
	// Location is the place in MLIR's own spelling, such as loc("a.mlir":1:2).
	Location string `json:"location,omitempty"`
}

// Headline is the message with its place, on one line unless the message has several.
func (d Diagnostic) Headline() string {
	switch {
	case d.Line > 0:
		return fmt.Sprintf("%s:%d:%d: %s: %s", d.File, d.Line, d.Column, d.Severity, d.Message)
	case d.File != "":
		return fmt.Sprintf("%s: %s: %s", d.File, d.Severity, d.Message)
	default:
		return d.Severity + ": " + d.Message
	}
}

// String is the headline and, under it, the source line.
func (d Diagnostic) String() string {
	if d.Excerpt == "" {
		return d.Headline()
	}
	return strings.Join([]string{d.Headline(), d.Excerpt, d.Caret}, "\n")
}
