// Package testenv gives tests and benchmarks the real things: the built executables, and libraries built by cc.
package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// LLVM is where Debian installs LLVM and MLIR 22.
const LLVM = "/usr/lib/llvm-22"

// Root returns the folder of the checkout.
var Root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/mlirjit/mlirjit").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
})

// Bin returns a folder that holds the executables: the one that MLIRJIT_TEST_BIN names, as under `make test`, or else
// one into which it builds them.
var Bin = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("MLIRJIT_TEST_BIN"); dir != "" {
		return dir, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	// One folder for each checkout, so that test binaries share a build and an unchanged one is not linked again.
	dir := filepath.Join(cache, "mlirjit-test", fmt.Sprintf("%x", sha256.Sum256([]byte(root)))[:16])
	return dir, build(root, dir)
})

func build(root, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-o", dir+"/", "./cmd/...")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the executables: %w\n%s", err, out)
	}
	return nil
}

// Main runs a package's tests with the built executables first on PATH and with a cache of their own.
func Main(m *testing.M) {
	status, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func run(m *testing.M) (int, error) {
	bin, err := Bin()
	if err != nil {
		return 0, err
	}
	cache, err := os.MkdirTemp("", "mlirjit-cache-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(cache) }()
	for name, value := range map[string]string{
		"MLIRJIT_TEST_BIN": bin,
		"MLIRJIT_COMPILER": filepath.Join(bin, "mlirjit-compiler"),
		"MLIRJIT_CACHE":    cache,
		"PATH":             bin + string(os.PathListSeparator) + os.Getenv("PATH"),
	} {
		if err := os.Setenv(name, value); err != nil {
			return 0, err
		}
	}
	return m.Run(), nil
}

// Library compiles C source into the shared library at path, and returns path. The flags "-x", "c++" select C++.
func Library(t testing.TB, path, source string, flags ...string) string {
	t.Helper()
	compiler, language := "cc", "c"
	if len(flags) >= 2 && flags[0] == "-x" {
		compiler, language, flags = "c++", flags[1], flags[2:]
	}
	args := []string{"-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", path, "-x", language, "-", "-x", "none"}
	cmd := exec.Command(compiler, append(args, flags...)...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", filepath.Base(path), err, out)
	}
	return path
}
