package driver

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

// StdinName is the name of a source that came from standard input.
const StdinName = "<stdin>"

// ReadSource reads a command's input: the file at path, or standard input for "-". It refuses a file past the size limit
// unread. The bytes are never freed: they lie outside Go's heap, where a lack of memory is an error and not a crash.
func ReadSource(path string) ([]byte, error) {
	file, name := os.Stdin, StdinName
	if path != "-" {
		// os.Open would set up the runtime's poller, which a warm run otherwise does without.
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", path, err)
		}
		file, name = os.NewFile(uintptr(fd), path), path
		defer file.Close()
	}
	source, err := readLimited(file)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, tooLarge(name)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", name, cause(err))
	}
	return source, nil
}

var errTooLarge = errors.New("too large")

func readLimited(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > protocol.MaxSourceSize {
		return nil, errTooLarge
	}
	buffer, err := unix.Mmap(-1, 0, max(int(info.Size())+1, 64<<10), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	for size := 0; err == nil; {
		var n int
		n, err = io.ReadFull(file, buffer[size:])
		size += n
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return buffer[:size:size], nil
		case size > protocol.MaxSourceSize:
			err = errTooLarge
		case err == nil:
			buffer, err = unix.Mremap(buffer, min(2*size, protocol.MaxSourceSize+1), unix.MREMAP_MAYMOVE)
		}
	}
	return nil, err
}
