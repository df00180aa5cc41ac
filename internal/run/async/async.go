// Package async is the runtime of MLIR's async dialect. Its state belongs to one module, its pool is bounded, and a task
// that blocks on another does not take a worker with it.
package async

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-unused-parameter -fasynchronous-unwind-tables
#include "async.h"
#include <stdlib.h>
*/
import "C"

import (
	"context"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

const prefix = "mlirAsyncRuntim"

type runtime struct {
	service.Base
	c *C.mlirjit_async
}

// New returns a module's runtime, or nil if the module has no use for one.
func New(m *service.Module) service.Service {
	if !slices.ContainsFunc(m.Program.Imports, func(i artifact.Import) bool { return strings.HasPrefix(i.Name, prefix) }) {
		return nil
	}
	c := C.mlirjit_async_create((*C.mlirjit_module)(m.Native.Pointer()))
	if c == nil {
		return nil
	}
	return &runtime{c: c}
}

func (r *runtime) Provide(name string) native.Import {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	if function := C.mlirjit_async_lookup(text); function != nil {
		return native.Import{Function: function, Context: unsafe.Pointer(r.c)}
	}
	return native.Import{}
}

func (r *runtime) Drain(ctx context.Context) error {
	// C cannot wait for a context.
	const poll = 5 * time.Millisecond
	for !C.mlirjit_drain(r.c.scheduler, C.int64_t(poll)) {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (r *runtime) Release(exiting bool) {
	if !exiting {
		C.mlirjit_scheduler_stop(r.c.scheduler)
	}
}

func (r *runtime) Report(to *report.Report) {
	to.Async = report.Async{
		Tokens: int64(C.mlirjit_async_live(r.c, C.MLIRJIT_TOKEN)),
		Values: int64(C.mlirjit_async_live(r.c, C.MLIRJIT_VALUE)),
		Groups: int64(C.mlirjit_async_live(r.c, C.MLIRJIT_GROUP)),
	}
}

func (r *runtime) Free() { C.mlirjit_async_free(r.c) }
