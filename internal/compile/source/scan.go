package source

import (
	"iter"
	"strings"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

// code yields the offset of each byte from start on that is outside comments and strings. A string's opening quote
// stands for the whole string.
func code(text string, start int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := start; i < len(text); i++ {
			if text[i] == '/' && strings.HasPrefix(text[i:], "//") {
				i += endOf(text[i:], "\n\r")
				continue
			}
			if !yield(i) {
				return
			}
			if text[i] == '"' {
				for i += 1 + endOf(text[i+1:], "\"\\\n"); i+2 <= len(text) && text[i] == '\\'; {
					i += 2 + endOf(text[i+2:], "\"\\\n")
				}
			}
		}
	}
}

func endOf(text, stops string) int {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return i
	}
	return len(text)
}

// tooDeep returns the offset of the first bracket or operator past the limit, or -1. MLIR's parser and passes recurse, and would
// overflow the stack.
func tooDeep(text string) int {
	var open []byte
	// Each operator of an affine expression is a level of its tree.
	operators := 0
	for i := range code(text, 0) {
		if strings.IndexByte(",:={}", text[i]) >= 0 {
			operators = 0
		} else if isOperator(text[i:]) {
			if operators++; operators > protocol.MaxNesting {
				return i
			}
		}
		switch c := text[i]; c {
		case '(', '[', '{', '<':
			if strings.HasPrefix(text[i:], "<=") {
				continue
			}
			if open = append(open, c); len(open) > protocol.MaxNesting {
				return i
			}
		case '>':
			// Arrows and comparisons have one too.
			if n := len(open); n > 0 && open[n-1] == '<' && text[i-1] != '-' {
				open = open[:n-1]
			}
		case ')', ']', '}':
			for len(open) > 0 && open[len(open)-1] == '<' {
				open = open[:len(open)-1]
			}
			open = open[:max(0, len(open)-1)]
		}
	}
	return -1
}

func isOperator(text string) bool {
	return strings.IndexByte("+-*", text[0]) >= 0 || strings.HasPrefix(text, "div ") || strings.HasPrefix(text, "mod ")
}
