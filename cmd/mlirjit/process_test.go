package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// peakMemory runs mlirjit in dir and returns its largest resident size.
func peakMemory(t *testing.T, dir string, args ...string) int64 {
	t.Helper()
	cmd := exec.Command("mlirjit", args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
}

func TestLargeArraysAreHeldOnce(t *testing.T) {
	const source = `func.func @double(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
	  %y = arith.addf %x, %x : tensor<?x?xf32>
	  return %y : tensor<?x?xf32>
	}`
	const shape, size = "8192x4096xf32", 8192 * 4096 * 4
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "double.mlir"), []byte(source), 0o600))
	peakMemory(t, dir, "run", "double.mlir", "--arg", shape+"=1", "--out", "x.npy")
	if peak := peakMemory(t, dir, "run", "double.mlir", "--arg", "x.npy", "--out", "y.npy"); peak > 2*size*6/5 {
		t.Errorf("two arrays of %d MiB took %d MiB", size>>20, peak>>20)
	}
	peakMemory(t, dir, "run", "double.mlir", "--arg", "y.npy", "--expect", shape+"=8")
}

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (screen, device *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	check(t, err)
	screen = os.NewFile(uintptr(fd), "screen")
	t.Cleanup(func() { screen.Close() })
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	check(t, errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)))
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	return screen, device
}

func TestASlowCompileShowsItsStageAndCtrlCLeavesNoLitter(t *testing.T) {
	var source strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&source, "func.func @f%d() { return }\n", i)
	}
	screen, device := openTerminal(t)
	scratch := t.TempDir()
	cmd := exec.Command("mlirjit", "build", "-", "-o", "out.mjit")
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), "TMPDIR="+scratch, "MLIRJIT_CACHE="+scratch)
	cmd.Stdin, cmd.Stderr = strings.NewReader(source.String()), device
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: unix.Stderr}
	check(t, errors.Join(cmd.Start(), device.Close()))
	defer func() { _ = cmd.Process.Kill() }()

	check(t, screen.SetReadDeadline(time.Now().Add(time.Minute)))
	shown := bufio.NewReader(screen)
	if line, err := shown.ReadString('>'); err != nil || !strings.HasPrefix(line, eraseLine) || !strings.HasSuffix(line, "  <stdin>") {
		t.Fatalf("the terminal shows %q, %v", line, err)
	}
	compilers := childrenOf(cmd.Process.Pid)
	_, err := screen.WriteString("\x03")
	check(t, err)
	_ = cmd.Wait()

	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGINT {
		t.Errorf("mlirjit ended with %v", cmd.ProcessState)
	}
	if len(compilers) != 1 {
		t.Fatalf("its children were %v", compilers)
	}
	if _, err := os.Stat(compilers[0]); err == nil {
		t.Error("the compiler still runs")
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v were left", left)
	}
}

// childrenOf returns their files under /proc.
func childrenOf(pid int) (children []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			children = append(children, path)
		}
	}
	return children
}
