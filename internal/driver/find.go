package driver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const compilerName = "mlirjit-compiler"

// compiler is one build of the executable, told from others without starting or reading it.
type compiler struct {
	path     string
	inode    uint64
	size     int64
	modified int64
}

func (c compiler) identity() []byte { return fmt.Append(nil, c.inode, c.size, c.modified) }

// findCompiler looks at MLIRJIT_COMPILER if that is set, and otherwise beside this executable and then on PATH.
func findCompiler() (compiler, error) {
	if path := os.Getenv("MLIRJIT_COMPILER"); path != "" {
		found, err := compilerAt(path)
		if err != nil {
			return found, fmt.Errorf("cannot find the compiler: MLIRJIT_COMPILER is %q: %w", path, cause(err))
		}
		return found, nil
	}
	if self, err := os.Executable(); err == nil {
		if found, err := compilerAt(filepath.Join(filepath.Dir(self), compilerName)); err == nil {
			return found, nil
		}
	}
	found, err := compilerAt(compilerName)
	if err != nil {
		return found, errors.New("cannot find the compiler: " + compilerName +
			" is neither beside this program nor on PATH; install it, or set MLIRJIT_COMPILER to its path")
	}
	return found, nil
}

func compilerAt(name string) (compiler, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return compiler{}, err
	}
	var stat syscall.Stat_t
	err = syscall.Stat(path, &stat)
	return compiler{path: path, inode: stat.Ino, size: stat.Size, modified: stat.Mtim.Nano()}, err
}

// cause strips the wrappers that repeat a path.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
