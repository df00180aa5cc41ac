package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
)

// newFile is a file that a command writes.
type newFile struct {
	path  string
	write func(io.Writer) error
}

// replaceFiles writes each file beside its place, and moves them in only once all are whole.
func replaceFiles(files ...newFile) error {
	interrupt := newInterrupt()
	defer interrupt.release()
	var staged []stagedFile
	defer func() {
		for _, file := range staged {
			_ = os.Remove(file.temporary)
		}
	}()
	for _, file := range files {
		old, _ := os.Stat(file.path)
		target := resolve(file.path)
		named, _ := os.Stat(target)
		stdout, _ := os.Stdout.Stat()
		var err error
		switch {
		case file.path == "-" || os.SameFile(old, stdout):
			err = file.write(os.Stdout)
		case old != nil && (!old.Mode().IsRegular() || !os.SameFile(old, named)):
			// A pipe, a device, or a file with no name that /dev/fd leads to, cannot be replaced.
			err = writeTo(file.path, os.O_TRUNC, file.write)
		default:
			interrupt.catch()
			next := stageFor(target)
			staged = append(staged, next)
			if err = writeTo(next.temporary, os.O_CREATE|os.O_EXCL, file.write); err == nil && old != nil {
				err = os.Chmod(next.temporary, old.Mode())
			}
		}
		if err := cmp.Or(err, interrupt.ctx.Err()); err != nil {
			return cannot("write", file.path, err)
		}
	}
	for ; len(staged) > 0; staged = staged[1:] {
		if err := os.Rename(staged[0].temporary, staged[0].target); err != nil {
			return cannot("write", staged[0].target, err)
		}
	}
	return nil
}

type stagedFile struct{ temporary, target string }

func stageFor(path string) stagedFile {
	return stagedFile{filepath.Join(filepath.Dir(path), fmt.Sprintf(".mlirjit-%x", rand.Uint64())), path}
}

func writeTo(path string, flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}

// cannot words a failure on a file by the name that the user gave it. It is nil if err is.
func cannot(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
