package codegen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// linker is a run of the system's ld, which turns an object into a shared object. Starting takes it longer than linking,
// so it is started early and waits to be told its input. Its files are in memory, so that a compiler that is killed
// leaves nothing behind.
type linker struct {
	started chan struct{}
	err     error

	cmd                   *exec.Cmd
	script, input, output *os.File
	orders                io.WriteCloser
	said                  bytes.Buffer
}

func startLinker() *linker {
	l := &linker{started: make(chan struct{})}
	go func() {
		defer close(l.started)
		l.err = l.start()
	}()
	return l
}

func (l *linker) start() (err error) {
	for _, file := range []**os.File{&l.script, &l.input, &l.output} {
		if *file, err = memoryFile(); err != nil {
			return err
		}
	}
	// ld cannot take a pipe for an input, but a script that is one can include it.
	if _, err = l.script.WriteString("INCLUDE /proc/self/fd/0\n"); err != nil {
		return err
	}
	// The engine writes the import slots after the loader is done, so they must stay writable.
	l.cmd = exec.Command("ld", "-shared", "-Bsymbolic", "--eh-frame-hdr", "--hash-style=gnu",
		"-z", "norelro", "-z", "lazy", "-z", "text", "-z", "noexecstack", "-z", "noseparate-code",
		"/proc/self/fd/3", "-o", "/proc/self/fd/5")
	l.cmd.ExtraFiles = []*os.File{l.script, l.input, l.output}
	l.cmd.Env = append(os.Environ(), "LC_ALL=C")
	l.cmd.Stderr = &l.said
	if l.orders, err = l.cmd.StdinPipe(); err != nil {
		return err
	}
	if err = l.cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return errors.New("the linker ld is not on PATH; install binutils")
	}
	return err
}

func (l *linker) link(object []byte) ([]byte, error) {
	if <-l.started; l.err != nil {
		return nil, l.err
	}
	if _, err := l.input.Write(object); err != nil {
		return nil, err
	}
	// A linker that has stopped reading says why when it is waited for.
	_, _ = io.WriteString(l.orders, "INPUT(/proc/self/fd/4)")
	l.orders.Close()
	if err := l.cmd.Wait(); err != nil {
		return nil, fmt.Errorf("the linker failed: %w\n%s", err, bytes.TrimSpace(l.said.Bytes()))
	}
	size, err := l.output.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	image := make([]byte, size)
	_, err = l.output.ReadAt(image, 0)
	return image, err
}

// close ends a linker that was never given its object, and frees its files.
func (l *linker) close() {
	if <-l.started; l.err == nil && l.cmd.ProcessState == nil {
		l.orders.Close()
		_ = l.cmd.Wait()
	}
	l.script.Close()
	l.input.Close()
	l.output.Close()
}

func memoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("mlirjit", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file for the linker: %w", err)
	}
	return os.NewFile(uintptr(fd), "mlirjit"), nil
}
