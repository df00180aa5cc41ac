package driver

import (
	"fmt"
	"os"
	"time"

	"github.com/mlirjit/mlirjit/internal/bytesize"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// limitsFromEnv fills the zero fields of limits.
func limitsFromEnv(limits protocol.Limits) (_ protocol.Limits, err error) {
	if text := os.Getenv("MLIRJIT_TIME_LIMIT"); limits.Time == 0 && text != "" {
		if limits.Time, err = time.ParseDuration(text); err != nil || limits.Time <= 0 {
			return limits, fmt.Errorf("MLIRJIT_TIME_LIMIT is %q, which is not a time such as 90s or 20m", text)
		}
	}
	if limits.Memory == 0 {
		limits.Memory, err = bytesize.FromEnv("MLIRJIT_MEMORY_LIMIT", 0)
	}
	return limits, err
}

func tooLarge(name string) error {
	return pastLimit(name, "the source is larger than the limit of "+bytesize.Format(protocol.MaxSourceSize))
}

func pastLimit(name, message string) error {
	return &CompileError{Phase: protocol.PhaseLimit, Diagnostics: []protocol.Diagnostic{{Severity: protocol.Error, File: name, Message: message}}}
}
