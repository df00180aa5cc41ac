// Package image maps a private copy of a Program's code, and fills in its imports. Mapping runs none of that code.
package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/dl"
)

// Image is a mapped Program.
type Image struct {
	// Base is the load address, and Size the extent from there.
	Base unsafe.Pointer
	Size uintptr

	handle dl.Handle
	// The descriptor stays open because its number is the image's name: for gdb, and for the loader, which would answer
	// a second use of the name with this object.
	descriptor int
	file       fileID
	// memory is set, in place of those, for an image that the loader does not know.
	memory []byte
}

// loaderImages counts the images that the system's loader has mapped. It walks all its objects for each one that it opens
// or closes, so past this many an image is mapped without it if it can be. Debuggers and profilers do not see those.
var loaderImages atomic.Int64

const crowded = 256

// Map maps a Program. With fromFile it maps Program.Path if it can, so that profilers find the code.
func Map(program *artifact.Program, fromFile bool) (*Image, error) {
	layout, err := readLayout(program.Bytes)
	if err != nil {
		return nil, err
	}
	image := &Image{Size: layout.size}
	if fromFile && descriptors() != "" && image.mapFile(program) {
		return image, nil
	}
	if loaderImages.Load() >= crowded {
		if image.memory = mapDirectly(program, layout); image.memory != nil {
			image.Base = unsafe.Pointer(&image.memory[0])
			return image, nil
		}
	}
	if err := image.mapCopy(program.Bytes); err != nil {
		return nil, fmt.Errorf("mapping the Program: %w", err)
	}
	return image, nil
}

type fileID struct{ device, inode uint64 }

// mappedFiles is the files that back an image. The loader would not map one a second time.
var mappedFiles sync.Map

func (i *Image) mapFile(program *artifact.Program) bool {
	descriptor, err := unix.Open(program.Path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	if id, ok := holds(descriptor, program.Bytes); ok {
		if _, taken := mappedFiles.LoadOrStore(id, nil); !taken {
			if i.open(descriptor, descriptors()+strconv.Itoa(descriptor)) == nil {
				i.file = id
				return true
			}
			mappedFiles.Delete(id)
		}
	}
	_ = unix.Close(descriptor)
	return false
}

// holds reports whether a file still has the Program's size and its end, where the checksum is.
func holds(descriptor int, program []byte) (fileID, bool) {
	var stat unix.Stat_t
	if unix.Fstat(descriptor, &stat) != nil || stat.Size != int64(len(program)) {
		return fileID{}, false
	}
	var end [64]byte
	_, err := unix.Pread(descriptor, end[:], stat.Size-int64(len(end)))
	return fileID{stat.Dev, stat.Ino}, err == nil && bytes.HasSuffix(program, end[:])
}

func (i *Image) mapCopy(program []byte) error {
	descriptor, name, err := createCopy()
	if err != nil {
		return err
	}
	if descriptors() == "" {
		defer func() { _ = unix.Unlink(name) }()
	}
	for len(program) > 0 && err == nil {
		var written int
		written, err = unix.Write(descriptor, program)
		program = program[max(written, 0):]
	}
	if err == nil {
		err = i.open(descriptor, name)
	}
	if err != nil {
		_ = unix.Close(descriptor)
	}
	return err
}

// createCopy makes a file in memory. The loader takes only names, so where /proc is not mounted it is a temporary file.
func createCopy() (descriptor int, name string, err error) {
	if descriptors() != "" {
		descriptor, err = unix.MemfdCreate("mlirjit", unix.MFD_CLOEXEC)
		// vm.memfd_noexec may demand this flag, which old kernels refuse. It forbids running the file, not mapping its code.
		if errors.Is(err, unix.EACCES) {
			descriptor, err = unix.MemfdCreate("mlirjit", unix.MFD_CLOEXEC|unix.MFD_NOEXEC_SEAL)
		}
		return descriptor, descriptors() + strconv.Itoa(descriptor), err
	}
	name = filepath.Join(os.TempDir(), "mlirjit-"+strconv.FormatUint(rand.Uint64(), 36))
	if descriptor, err = unix.Open(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err != nil {
		err = fmt.Errorf("/proc is not mounted, and %s cannot be created: %w", name, err)
	}
	return descriptor, name, err
}

// descriptors is the folder that names this process's descriptors, or empty. A debugger reads the name from its own
// process, so it cannot be under /proc/self, and in a PID namespace /proc may know the process by another number.
var descriptors = sync.OnceValue(func() string {
	process, err := os.Readlink("/proc/self")
	if err != nil {
		return ""
	}
	return "/proc/" + process + "/fd/"
})

func (i *Image) open(descriptor int, name string) error {
	handle, err := dl.Open(nil, name, dl.Lazy)
	if err != nil {
		return err
	}
	loaderImages.Add(1)
	i.handle, i.descriptor, i.Base = handle, descriptor, handle.Base()
	return nil
}

// At returns the address of a place in the image.
func (i *Image) At(offset artifact.Offset) unsafe.Pointer { return unsafe.Add(i.Base, offset) }

// Bind fills the slots of an import with its address.
func (i *Image) Bind(slots []artifact.Slot, address unsafe.Pointer) {
	for _, slot := range slots {
		binary.NativeEndian.PutUint64((*[8]byte)(i.At(slot.At))[:], uint64(uintptr(address))+uint64(slot.Addend))
	}
}

// Unmap ends the image.
func (i *Image) Unmap() {
	if i.memory != nil {
		_ = unix.Munmap(i.memory)
		return
	}
	loaderImages.Add(-1)
	object := i.handle.Object()
	i.handle.Close(nil)
	// Someone else may have opened it too, and while it stays its name and its file must serve no other image.
	if object.Loaded() {
		return
	}
	_ = unix.Close(i.descriptor)
	if i.file != (fileID{}) {
		mappedFiles.Delete(i.file)
	}
}
