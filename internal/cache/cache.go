// Package cache keeps compiled Programs on disk, under the hash of all that decided their contents.
//
// An entry appears whole, by a rename, and is never synced: whoever reads one checks its checksum, and compiles again
// if the disk lost or changed it. Processes share the cache without locks.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mlirjit/mlirjit/internal/bytesize"
)

const (
	defaultLimit = 2 << 30
	// An entry's modification time is its last use, to within useResolution, so that most hits write nothing.
	useResolution = time.Minute
	partialPrefix = "partial-"
)

// ErrNoFolder is the error of a Cache with no Dir.
var ErrNoFolder = errors.New("there is no cache folder: set MLIRJIT_CACHE or HOME")

// Key names an entry.
type Key [sha256.Size]byte

// NewKey hashes parts, keeping their bounds apart.
func NewKey(parts ...[]byte) (key Key) {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write(part)
	}
	hash.Sum(key[:0])
	return key
}

// Cache is a folder of entries.
type Cache struct {
	// Dir is empty for a user with no home, whose cache holds nothing.
	Dir string
	// Limit is the most bytes to keep.
	Limit int64
}

// FromEnv returns the cache that MLIRJIT_CACHE and MLIRJIT_CACHE_LIMIT describe. It touches no file.
func FromEnv() (Cache, error) {
	dir := os.Getenv("MLIRJIT_CACHE")
	if dir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(base, "mlirjit")
		}
	}
	limit, err := bytesize.FromEnv("MLIRJIT_CACHE_LIMIT", defaultLimit)
	if err == nil && dir != "" {
		dir, err = filepath.Abs(dir)
	}
	return Cache{Dir: dir, Limit: limit}, err
}

// folder holds the entries. It lies below Dir, which the user may have made and may share, so that its mode is ours.
func (c Cache) folder() string { return filepath.Join(c.Dir, "programs") }

func (c Cache) path(key Key) string { return filepath.Join(c.folder(), hex.EncodeToString(key[:])) }

// checkPrivate refuses a folder in which another user could have put code for us to run.
func (c Cache) checkPrivate() error {
	if c.Dir == "" {
		return ErrNoFolder
	}
	info, err := os.Lstat(c.folder())
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s is not used, because it is not a folder that you alone can write to", c.folder())
	}
	return nil
}

// Get returns an entry and the file that holds it, or nil. The caller checks that the entry is sound.
func (c Cache) Get(key Key) (data []byte, path string) {
	if c.checkPrivate() != nil {
		return nil, ""
	}
	path = c.path(key)
	// os.Open would set up the runtime's poller, which a warm run otherwise does without.
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, ""
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, ""
	}
	data = make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, ""
	}
	if now := time.Now(); now.Sub(info.ModTime()) > useResolution {
		_ = os.Chtimes(path, now, now) // a read-only cache still serves
	}
	return data, path
}

// Put stores an entry and returns the file that holds it.
func (c Cache) Put(key Key, data []byte) (string, error) {
	if int64(len(data)) > c.target() {
		return "", fmt.Errorf("%s is too much for a cache of %s", bytesize.Format(int64(len(data))), bytesize.Format(c.Limit))
	}
	if c.Dir != "" {
		if err := os.MkdirAll(c.folder(), 0o700); err != nil {
			return "", err
		}
	}
	if err := c.checkPrivate(); err != nil {
		return "", err
	}
	c.makeRoom(int64(len(data)))
	file, err := os.CreateTemp(c.folder(), partialPrefix)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), c.path(key))
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return c.path(key), nil
}
