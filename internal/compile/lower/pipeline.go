package lower

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/offload"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/compile/tune"
)

const (
	anchor     = "builtin.module"
	ourPrefix  = "mlirjit-"
	commentTag = "//"
)

// runPipeline runs the text of a pipeline: MLIR's syntax, in which whole lines may be comments, builtin.module(...) may
// be left out, and our passes may stand at the top level.
func runPipeline(u *stage.Unit, text string, verify bool) error {
	var pending []string
	flush := func() error {
		if len(pending) == 0 {
			return nil
		}
		defer u.Changed()
		passes := strings.Join(pending, ",")
		pending = nil
		err := u.Module.RunPasses(passes, verify)
		if complaint := (*mlir.PipelineError)(nil); errors.As(err, &complaint) {
			return fmt.Errorf("the pipeline is wrong: %w", err)
		}
		return err
	}
	for _, element := range splitPipeline(text) {
		if !strings.HasPrefix(element, ourPrefix) {
			pending = append(pending, element)
			continue
		}
		pass := findPass(element)
		if pass == nil {
			return fmt.Errorf("the pipeline is wrong: mlirjit has no pass %q", element)
		}
		if err := flush(); err != nil {
			return err
		}
		err := pass(u)
		u.Changed()
		if err == nil && verify {
			err = u.Module.Verify()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

func findPass(name string) stage.Pass {
	for _, passes := range []map[string]stage.Pass{ourPasses, tune.Passes, offload.Passes} {
		if pass := passes[name]; pass != nil {
			return pass
		}
	}
	return nil
}

// splitPipeline returns the top-level elements of a pipeline.
func splitPipeline(text string) []string {
	var code strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), commentTag) {
			code.WriteString(line)
		}
	}
	elements := splitAtCommas(code.String())
	if len(elements) == 1 {
		if inner, anchored := strings.CutPrefix(elements[0], anchor+"("); anchored && strings.HasSuffix(inner, ")") {
			return splitAtCommas(strings.TrimSuffix(inner, ")"))
		}
	}
	return elements
}

func splitAtCommas(text string) []string {
	var elements []string
	start, depth, quote := 0, 0, rune(0)
	take := func(end int) {
		if element := strings.TrimSpace(text[start:end]); element != "" {
			elements = append(elements, element)
		}
		start = end + 1
	}
	for i, c := range text {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'':
			quote = c
		case c == '(', c == '{':
			depth++
		case c == ')', c == '}':
			depth--
		case c == ',' && depth == 0:
			take(i)
		}
	}
	take(len(text))
	return elements
}
