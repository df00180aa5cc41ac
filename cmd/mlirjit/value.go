package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/mlirjit/mlirjit/internal/array"
	"github.com/mlirjit/mlirjit/internal/artifact"
)

// openFiles are those that Sources have yet to read.
type openFiles []*os.File

func (files *openFiles) close() {
	for _, file := range *files {
		file.Close()
	}
}

// value reads the text of an --arg or an --expect, for a value of type t.
func (files *openFiles) value(text string, t artifact.Type) (array.Source, error) {
	switch {
	case !array.Supported(t.Elem):
		return array.Source{}, fmt.Errorf("the command line has no way to give a value of %s", t.Elem)
	case isPath(text):
		return files.open(text)
	case strings.Contains(text, "="):
		return array.Literal(text)
	case !t.Unranked && len(t.Shape) == 0:
		return array.Number(t.Elem, text), nil
	}
	source, err := files.open(text)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		err = fmt.Errorf("an array is a .npy file, or a literal such as %s=0", strings.ReplaceAll(literalType(t), "?", "4"))
	}
	return source, err
}

// brief shortens a long literal for a message. A path is shown whole.
func brief(text string) string {
	const longest = 60
	if isPath(text) || len(text) <= longest {
		return text
	}
	return fmt.Sprintf("%.*s...", longest, text)
}

// isPath takes any name with a slash for a file too, which lets in a shell's <(...).
func isPath(text string) bool {
	lower := strings.ToLower(text)
	return strings.Contains(text, "/") || strings.HasSuffix(lower, ".npy") || strings.HasSuffix(lower, ".npz")
}

func (files *openFiles) open(path string) (array.Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return array.Source{}, errors.Unwrap(err)
	}
	*files = append(*files, file)
	size := int64(array.UnknownSize)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return array.ReadNPY(file, size)
}
