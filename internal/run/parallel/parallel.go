// Package parallel is the pool of workers that runs a module's parallel regions. Workers start when there is enough
// work to pay for them, and end with the module. A nested or concurrent region stays on its caller's thread.
package parallel

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-unused-parameter -fasynchronous-unwind-tables
// #include "pool.h"
import "C"

import (
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

type pool struct {
	service.Base
	module unsafe.Pointer
}

// New returns a module's pool.
func New(m *service.Module) service.Service { return &pool{module: m.Native.Pointer()} }

func (p *pool) Provide(name string) native.Import {
	switch name {
	case artifact.Parallel:
		return native.Import{Function: C.mlirjit_parallel_import, Context: p.module}
	case artifact.Threads:
		return native.Import{Function: C.mlirjit_threads_import, Context: p.module}
	}
	return native.Import{}
}

func (p *pool) Release(exiting bool) {
	if !exiting {
		C.mlirjit_pool_end((*C.mlirjit_module)(p.module))
	}
}
