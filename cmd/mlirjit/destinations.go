package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// destinations are the files that a command is going to write, checked before the work is done.
type destinations struct {
	source string
	taken  []string
}

// add refuses a path that cannot be written, or whose writing would lose the source or another output.
func (d *destinations) add(path string) error {
	if path == "" {
		return usagef("the name of a file to write is empty")
	}
	if path == "-" {
		return nil
	}
	target := resolve(path)
	source, _ := os.Stat(d.source)
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return cannot("write", path, syscall.EISDIR)
	case err == nil && !info.Mode().IsRegular():
		return cannot("write", path, unix.Access(path, unix.W_OK))
	case os.SameFile(info, source):
		return usagef("writing %s would overwrite the source", path)
	case slices.Contains(d.taken, target):
		return usagef("%s is given twice as a file to write", path)
	case errors.Is(err, fs.ErrNotExist):
		err = unix.Access(filepath.Dir(target), unix.W_OK)
	case err == nil:
		err = unix.Access(path, unix.W_OK)
	}
	d.taken = append(d.taken, target)
	return cannot("write", path, err)
}

// resolve returns the absolute path that a write to path reaches. Unlike filepath.EvalSymlinks, it follows a link to a file
// that does not exist yet.
func resolve(path string) string {
	const mostLinks = 40
	if !filepath.IsAbs(path) {
		if here, err := os.Getwd(); err == nil {
			path = here + "/" + path
		}
	}
	for range mostLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder)
		if err != nil {
			break
		}
		path = filepath.Join(folder, name)
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = folder + "/" + next // not cleaned, since ".." may follow a link
		}
	}
	return path
}
