package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// expandResponseFiles replaces each @file with the arguments in that file, and leaves it alone if there is no such file.
// The files in open are those being expanded already.
func expandResponseFiles(args []string, open ...string) ([]string, error) {
	var expanded []string
	for _, arg := range args {
		name, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			expanded = append(expanded, arg)
			continue
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(open, path) {
			return nil, fmt.Errorf("recursive expansion of: '%s'", path)
		}
		saved, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			expanded = append(expanded, arg)
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot open file '%s': %s", path, strerror(err))
		}
		text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
		if err != nil {
			return nil, fmt.Errorf("cannot decode '%s': %w", path, err)
		}
		inner, err := expandResponseFiles(splitWords(text), append(open, path)...)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, inner...)
	}
	return expanded, nil
}

// splitWords cuts a response file as LLVM does, which is not quite as a shell would: a backslash escapes within single
// quotes too, a quote left open runs to the end, and an empty word is dropped.
func splitWords(text string) []string {
	var words []string
	var word []byte
	endWord := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), nil
		}
	}
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			endWord()
		default:
			word = append(word, c)
		}
	}
	endWord()
	return words
}
