package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/run/dl"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		childMain(job)
	}
	testenv.Main(m)
}

// prelude starts the C source of every module and library. What they say goes, unbuffered, to one log.
const prelude = `
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define say(...) do { int log_ = open(LOG, O_WRONLY | O_APPEND | O_CREAT, 0600); dprintf(log_, __VA_ARGS__); close(log_); } while (0)
#define SAYS(name, attributes) attributes static void name(void) { say(#name "|"); }
#define UP __attribute__((constructor))
#define DOWN __attribute__((destructor))
`

// fixture builds modules and libraries from C, which says in a line what takes a page of the llvm dialect.
type fixture struct {
	testing.TB
	dir string
}

func newFixture(t testing.TB) fixture { return fixture{t, t.TempDir()} }

func (f fixture) source(text string) string {
	return fmt.Sprintf("#define LOG %q\n%s%s", f.path("log"), prelude, text)
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f fixture) pipe(input string, command ...string) string {
	f.Helper()
	cmd := exec.Command(testenv.LLVM+"/bin/"+command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s", command[0], err, &stderr)
	}
	return string(output)
}

func (f fixture) program(c string) *artifact.Program {
	f.Helper()
	ir := f.pipe(f.source(c), "clang", "-x", "c", "-O1", "-fno-builtin", "-fPIC", "-S", "-emit-llvm", "-o", "-", "-")
	return f.compile(f.pipe(ir, "mlir-translate", "--import-llvm"))
}

func (f fixture) compile(mlir string) *artifact.Program {
	f.Helper()
	program, err := driver.Compile(context.Background(), []byte(mlir), protocol.Options{Name: "test.mlir", OptLevel: 1})
	if err != nil {
		f.Fatal(err)
	}
	return program
}

func (f fixture) library(name, c string, flags ...string) string {
	f.Helper()
	flags = append(flags, "-Wno-unused", "-L"+f.dir, "-Wl,-rpath,"+f.dir)
	return testenv.Library(f, f.path("lib"+name+".so"), f.source(c), flags...)
}

// hookLibrary has a pair of hooks that export nothing, and so needs no LLVM.
func (f fixture) hookLibrary(name, c string, flags ...string) string {
	f.Helper()
	return f.library(name, strings.ReplaceAll(`
		SAYS(X_up, UP) SAYS(X_down, DOWN)
		void __mlir_execution_engine_init(void) { say("X_init|"); }
		void __mlir_execution_engine_destroy(void) { say("X_destroy|"); }
	`, "X", name)+c, flags...)
}

func (f fixture) load(program *artifact.Program, options Options) *Module {
	f.Helper()
	m, err := Load(program, options)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = m.Close() })
	return m
}

// try calls a function of integers, and returns its result if it has one.
func try(m *Module, name string, args ...uint64) (uint64, error) {
	frame := append(slices.Clone(args), 0)
	err := m.Call(m.program.Function(name).Entry, frame)
	return frame[len(args)], err
}

func (f fixture) call(m *Module, name string, args ...uint64) uint64 {
	f.Helper()
	result, err := try(m, name, args...)
	if err != nil {
		f.Fatalf("%s: %v", name, err)
	}
	return result
}

func (f fixture) wantResult(m *Module, want uint64, name string, args ...uint64) {
	f.Helper()
	if got := f.call(m, name, args...); got != want {
		f.Errorf("%s%v = %d, want %d", name, args, got, want)
	}
}

func (f fixture) close(m *Module) {
	f.Helper()
	if err := m.Close(); err != nil {
		f.Fatal(err)
	}
}

// heard returns what was said since it was last called, with spaces between.
func (f fixture) heard() string {
	log, _ := os.ReadFile(f.path("log"))
	_ = os.Remove(f.path("log"))
	return strings.TrimSpace(strings.ReplaceAll(string(log), "|", " "))
}

func (f fixture) wantSaid(want string) {
	f.Helper()
	if got := f.heard(); got != want {
		f.Errorf("said %q\nwant %q", got, want)
	}
}

func (f fixture) wantError(err error, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}

func (f fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			f.Fatalf("never saw that %s", what)
		}
	}
}

func pointer(word uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&word)) }

func isMapped(name string) bool {
	maps, _ := os.ReadFile("/proc/self/maps")
	return bytes.Contains(maps, []byte(name))
}

func codeIsMapped(m *Module) bool {
	object, _ := dl.Holding(uintptr(m.image.Base))
	return object.Base == uintptr(m.image.Base) && strings.HasPrefix(object.Name, "/proc/")
}

// onEitherThread runs a test with and without a thread of the module's own.
func onEitherThread(t *testing.T, test func(f fixture, ownThread bool)) {
	t.Run("caller's thread", func(t *testing.T) { test(newFixture(t), false) })
	t.Run("own thread", func(t *testing.T) { test(newFixture(t), true) })
}

type hosts = map[string]func([]uint64) error
