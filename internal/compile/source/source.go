// Package source prepares a file for MLIR's parser, and quotes it in messages.
package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

const bytecodeMagic = "ML\xefR"

// File is a source, decoded.
type File struct {
	Name string
	text string
}

// New decodes a file as it was saved.
func New(name string, saved []byte) (File, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return File{name, string(decoded)}, err
}

func (f File) isBytecode() bool { return strings.HasPrefix(f.text, bytecodeMagic) }

// ForParser returns what MLIR is to parse, or the reason why it must not try.
func (f File) ForParser() (string, *protocol.Diagnostic) {
	if f.isBytecode() {
		return f.text, nil
	}
	if at := tooDeep(f.text); at >= 0 {
		d := f.Diagnostic(protocol.Error, fmt.Sprintf("this nests deeper than the limit of %d", protocol.MaxNesting),
			f.Name, 1+strings.Count(f.text[:at], "\n"), at-strings.LastIndexByte(f.text[:at], '\n'))
		return "", &d
	}
	return upgradeTables(f.text), nil
}

// Diagnostic makes a message about a place, with its line if the place is in f.
func (f File) Diagnostic(severity, message, file string, line, column int) protocol.Diagnostic {
	d := protocol.Diagnostic{Severity: severity, Message: message, File: file, Line: line, Column: column}
	if file != f.Name || f.isBytecode() {
		return d
	}
	for text := range strings.Lines(f.text) {
		if line--; line == 0 {
			d.Excerpt, d.Caret = excerpt(strings.TrimRight(text, "\r\n"), column-1)
			break
		}
	}
	return d
}

// excerpt cuts a line down to the part around a byte, and draws a caret under that byte.
func excerpt(line string, at int) (text, caret string) {
	const reach = 100
	at = max(0, min(at, len(line)))
	before, after := line[:at], line[at:]
	if len(before) > reach {
		before = "..." + before[len(before)-reach:]
	}
	if len(after) > reach {
		after = after[:reach] + "..."
	}
	before, after = strings.Map(printable, before), strings.Map(printable, after)
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, before)
	return before + after, indent + "^"
}

// printable keeps a binary file from sending control codes to the terminal.
func printable(r rune) rune {
	if r < ' ' && r != '\t' || r == 0x7f {
		return utf8.RuneError
	}
	return r
}
