package codegen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// link turns an object into a shared object with the system's linker. Both are files in memory, so that a compiler that
// is killed leaves nothing behind.
func link(object []byte) ([]byte, error) {
	input, err := memoryFile()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	output, err := memoryFile()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	if _, err := input.Write(object); err != nil {
		return nil, err
	}

	// The engine writes the import slots after the loader is done, so they must stay writable.
	cmd := exec.Command("ld", "-shared", "-Bsymbolic", "--eh-frame-hdr", "--hash-style=gnu",
		"-z", "norelro", "-z", "lazy", "-z", "text", "-z", "noexecstack", "-z", "noseparate-code",
		"/proc/self/fd/3", "-o", "/proc/self/fd/4")
	cmd.ExtraFiles = []*os.File{input, output}
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if said, err := cmd.CombinedOutput(); errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("the linker ld is not on PATH; install binutils")
	} else if err != nil {
		return nil, fmt.Errorf("the linker failed: %w\n%s", err, bytes.TrimSpace(said))
	}
	size, err := output.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	image := make([]byte, size)
	_, err = output.ReadAt(image, 0)
	return image, err
}

func memoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("mlirjit", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file for the linker: %w", err)
	}
	return os.NewFile(uintptr(fd), "mlirjit"), nil
}
