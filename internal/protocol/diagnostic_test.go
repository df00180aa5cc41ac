package protocol

import "testing"

func TestDiagnosticString(t *testing.T) {
	for want, d := range map[string]Diagnostic{
		"error: no":                    {Severity: Error, Message: "no"},
		"a.mlir: warning: no":          {Severity: Warning, Message: "no", File: "a.mlir"},
		"a.mlir:2:3: note: no\n x\n ^": {Severity: Note, Message: "no", File: "a.mlir", Line: 2, Column: 3, Excerpt: " x", Caret: " ^"},
	} {
		if got := d.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
