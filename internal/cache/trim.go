package cache

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// abandonedAfter is the age at which a partial file is taken for that of a writer that was killed.
const abandonedAfter = 10 * time.Minute

// target is the size to which the cache is trimmed, which leaves room for what is added before the next look.
func (c Cache) target() int64 { return c.Limit - c.Limit/8 }

// makeRoom drops the entries that were used longest ago, until there is room for size bytes more.
//
// Listing a large cache takes longer than a small compile, and a shared running total would need a lock and go wrong
// at every crash. So a write looks only by chance, in proportion to its size: 16 times, on average, while the room
// between the target and the limit fills.
func (c Cache) makeRoom(size int64) {
	if rand.Int64N(c.Limit/(8*16)+1) > size {
		return
	}
	files, _ := c.list()
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		var drop bool
		if isPartial(file) {
			drop = time.Since(file.ModTime()) > abandonedAfter
		} else {
			size += file.Size()
			drop = size > c.target()
		}
		if drop {
			_ = c.remove(file)
		}
	}
}

// Usage is an amount of cache.
type Usage struct {
	Entries int
	Bytes   int64
}

// Usage measures the cache.
func (c Cache) Usage() (Usage, error) {
	files, err := c.list()
	return measure(files), err
}

// Clean empties the cache and returns what it held.
func (c Cache) Clean() (Usage, error) {
	files, err := c.list()
	for _, file := range files {
		if err := c.remove(file); err != nil {
			return Usage{}, err
		}
	}
	return measure(files), err
}

func measure(files []fs.FileInfo) (usage Usage) {
	for _, file := range files {
		usage.Bytes += file.Size()
		if !isPartial(file) {
			usage.Entries++
		}
	}
	return usage
}

// list returns the files that the cache wrote, and no others.
func (c Cache) list() ([]fs.FileInfo, error) {
	if err := c.checkPrivate(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(c.folder())
	var files []fs.FileInfo
	for _, entry := range entries {
		// An error means that another process has just removed the file.
		if file, err := entry.Info(); err == nil && (isEntry(file) || isPartial(file)) {
			files = append(files, file)
		}
	}
	return files, err
}

func (c Cache) remove(file fs.FileInfo) error {
	if err := os.Remove(filepath.Join(c.folder(), file.Name())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func isEntry(file fs.FileInfo) bool {
	return len(file.Name()) == 2*len(Key{}) && strings.Trim(file.Name(), "0123456789abcdef") == ""
}

func isPartial(file fs.FileInfo) bool { return strings.HasPrefix(file.Name(), partialPrefix) }
