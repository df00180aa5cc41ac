package cache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// TestMain makes this executable a writer for the tests that need another process.
func TestMain(m *testing.M) {
	role := os.Getenv("CACHE_TEST_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var sharedKey = key("shared")

func sharedEntry() []byte { return bytes.Repeat([]byte("entry"), 400_000) }

func play(role string) error {
	c, err := FromEnv()
	if err != nil {
		return err
	}
	entry := sharedEntry()
	switch role {
	case "race", "write for ever":
		for i := 0; i < 5 || role != "race"; i++ {
			if _, err := c.Put(sharedKey, entry); err != nil {
				return err
			}
			if got, _ := c.Get(sharedKey); !bytes.Equal(got, entry) {
				return fmt.Errorf("read %d bytes of %d", len(got), len(entry))
			}
		}
	case "fill the disk":
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: 4096}); err != nil {
			return err
		}
		if _, err := c.Put(sharedKey, entry); !errors.Is(err, syscall.EFBIG) {
			return fmt.Errorf("the write did not fail for lack of room: %w", err)
		}
	}
	return nil
}

func writer(c Cache, role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "CACHE_TEST_ROLE="+role, "MLIRJIT_CACHE="+c.Dir)
	cmd.Stderr = os.Stderr
	return cmd
}

func key(name any) Key { return NewKey(fmt.Append(nil, name)) }

func newCache(t *testing.T, limit int64) Cache {
	return Cache{Dir: filepath.Join(t.TempDir(), "new", "cache"), Limit: limit}
}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, c Cache, key Key, data []byte) string {
	t.Helper()
	return must[string](t)(c.Put(key, data))
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	check(t, os.Chtimes(path, time.Now().Add(-by), time.Now().Add(-by)))
}

func partials(c Cache) []string {
	paths, _ := filepath.Glob(filepath.Join(c.folder(), partialPrefix+"*"))
	return paths
}

func TestKeyKeepsPartsApart(t *testing.T) {
	if NewKey([]byte("ab"), []byte("c")) == NewKey([]byte("a"), []byte("bc")) {
		t.Error("two lists of parts have one key")
	}
}

func TestEntriesArePrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	c := newCache(t, defaultLimit)
	path := put(t, c, key(1), []byte("one"))
	if data, from := c.Get(key(1)); string(data) != "one" || from != path {
		t.Errorf("got %q from %s", data, from)
	}
	check(t, filepath.Walk(c.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAFolderThatOthersControlIsNotUsed(t *testing.T) {
	for name, expose := range map[string]func(folder string) error{
		"writable": func(folder string) error { return os.Chmod(folder, 0o777) },
		"foreign":  func(folder string) error { return os.Chown(folder, 12345, 12345) },
		"a link": func(folder string) error {
			return errors.Join(os.Rename(folder, folder+"2"), os.Symlink(folder+"2", folder))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCache(t, defaultLimit)
			put(t, c, key(1), []byte("one"))
			if err := expose(c.folder()); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) {
				t.Skip("only root can give a folder away")
			}
			if data, _ := c.Get(key(1)); data != nil {
				t.Error("an entry was read")
			}
			if _, err := c.Put(key(2), []byte("two")); err == nil {
				t.Error("an entry was written")
			}
		})
	}
}

func TestTheEntryUsedLongestAgoGoesFirst(t *testing.T) {
	c := newCache(t, 4000) // three entries fit
	entry := make([]byte, 1000)
	for i := range 3 {
		age(t, put(t, c, key(i), entry), time.Duration(10-i)*time.Hour)
	}
	c.Get(key(0))
	put(t, c, key(3), entry)
	for i, want := range []bool{true, false, true, true} {
		if data, _ := c.Get(key(i)); (data != nil) != want {
			t.Errorf("entry %d: kept is %v, want %v", i, data != nil, want)
		}
	}
	if _, err := c.Put(key(4), make([]byte, 5000)); err == nil {
		t.Error("an entry larger than the cache was stored")
	}
}

func TestManySmallEntriesStayUnderTheLimit(t *testing.T) {
	c := newCache(t, 64<<10)
	for i := range 1000 {
		put(t, c, key(i), make([]byte, 256))
	}
	if usage := must[Usage](t)(c.Usage()); usage.Bytes > c.Limit || usage.Bytes < c.Limit/2 {
		t.Errorf("the cache holds %d bytes, with a limit of %d", usage.Bytes, c.Limit)
	}
}

func TestCleanRemovesOnlyTheCachesFiles(t *testing.T) {
	c := newCache(t, defaultLimit)
	if usage := must[Usage](t)(c.Clean()); usage != (Usage{}) {
		t.Errorf("a cache that does not exist held %+v", usage)
	}
	put(t, c, key(1), []byte("one"))
	notes := filepath.Join(c.folder(), "notes.txt")
	check(t, os.WriteFile(notes, nil, 0o600))
	if usage := must[Usage](t)(c.Clean()); usage != (Usage{Entries: 1, Bytes: 3}) {
		t.Errorf("cleaned %+v", usage)
	}
	if left := must[[]os.DirEntry](t)(os.ReadDir(c.folder())); len(left) != 1 || left[0].Name() != "notes.txt" {
		t.Errorf("left %v", left)
	}
}

func TestTwentyProcessesRaceOnOneEntry(t *testing.T) {
	c := newCache(t, defaultLimit)
	var writers []*exec.Cmd
	for range 20 {
		writers = append(writers, writer(c, "race"))
		check(t, writers[len(writers)-1].Start())
	}
	for _, w := range writers {
		if err := w.Wait(); err != nil {
			t.Error(err)
		}
	}
	if usage := must[Usage](t)(c.Usage()); usage != (Usage{Entries: 1, Bytes: int64(len(sharedEntry()))}) {
		t.Errorf("the cache holds %+v", usage)
	}
}

func TestAWriterIsKilledInMidWrite(t *testing.T) {
	c := newCache(t, 3*int64(len(sharedEntry())))
	put(t, c, sharedKey, sharedEntry())
	for len(partials(c)) == 0 {
		w := writer(c, "write for ever")
		check(t, w.Start())
		for deadline := time.Now().Add(time.Minute); len(partials(c)) == 0 && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
		check(t, w.Process.Kill())
		if _ = w.Wait(); w.ProcessState.Exited() {
			t.Fatal("the writer failed by itself")
		}
	}
	if data, _ := c.Get(sharedKey); !bytes.Equal(data, sharedEntry()) {
		t.Errorf("the entry now has %d bytes", len(data))
	}
	age(t, partials(c)[0], 2*abandonedAfter)
	put(t, c, key(1), sharedEntry())
	if left := partials(c); left != nil {
		t.Errorf("%v was not swept away", left)
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	c := newCache(t, defaultLimit)
	put(t, c, sharedKey, []byte("old"))
	check(t, writer(c, "fill the disk").Run())
	if data, _ := c.Get(sharedKey); string(data) != "old" || partials(c) != nil {
		t.Errorf("the entry is %.10q, and %v are left", data, partials(c))
	}
}

func TestAReadOnlyFolderStillServes(t *testing.T) {
	dir := must[string](t)(os.MkdirTemp("", "mlirjit-read-only-"))
	defer os.RemoveAll(dir)
	if os.Geteuid() == 0 { // root writes whatever the mode
		const nobody = 65534
		if err := errors.Join(os.Chown(dir, nobody, nobody), syscall.Seteuid(nobody)); err != nil {
			t.Skip("cannot act as an ordinary user:", err)
		}
		defer func() { check(t, syscall.Seteuid(0)) }()
	}
	c := Cache{Dir: dir, Limit: defaultLimit}
	put(t, c, key(1), []byte("one"))
	check(t, os.Chmod(c.folder(), 0o500))
	defer func() { check(t, os.Chmod(c.folder(), 0o700)) }()
	if _, err := c.Put(key(2), []byte("two")); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v, want no permission", err)
	}
	if data, _ := c.Get(key(1)); string(data) != "one" {
		t.Errorf("got %q", data)
	}
}
