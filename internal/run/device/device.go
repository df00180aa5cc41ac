// Package device serves the modules that use a device: those compiled from the gpu dialect, whose kernels it runs on the
// CPU, on CUDA or on HIP, and those that register images with a vendor's runtime themselves.
package device

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#include <stdlib.h>
#include "session.h"
*/
import "C"

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	_ "github.com/mlirjit/mlirjit/internal/run/device/cpu"  // defines cpu/cpu.h
	_ "github.com/mlirjit/mlirjit/internal/run/device/cuda" // defines cuda/cuda.h
	_ "github.com/mlirjit/mlirjit/internal/run/device/hip"  // defines hip/hip.h
	"github.com/mlirjit/mlirjit/internal/run/native"
	_ "github.com/mlirjit/mlirjit/internal/run/parallel" // defines parallel.h
	"github.com/mlirjit/mlirjit/internal/run/report"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

// Sources holds the calls that gpu ops become, as C that needs only libc and a back end.
//
//go:embed driver.h device.h blocks.c memory.c pins.c streams.c
var Sources embed.FS

type session struct {
	module *service.Module
	c      *C.struct_gpu_session
	// streaming says that the device may be at work between calls.
	streaming bool

	mu        sync.Mutex
	leftovers []report.Leftover
}

// New returns the service of a module that uses a device, and nil for any other.
func New(module *service.Module) service.Service {
	if module.Program.Device == "" && !slices.ContainsFunc(module.Program.Imports, isVendors) {
		return nil
	}
	c := C.gpu_session_new((*C.mlirjit_module)(module.Native.Pointer()))
	if c == nil {
		panic("mlirjit: out of memory")
	}
	return &session{module: module, c: c}
}

func isVendors(i artifact.Import) bool {
	name := strings.TrimPrefix(i.Name, "__")
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "hip") || strings.HasPrefix(name, "sycl_")
}

func (s *session) Provide(name string) native.Import {
	if !strings.HasPrefix(name, artifact.EnginePrefix) {
		return native.Import{}
	}
	return native.Import{Function: C.gpu_provide(s.c, cString(name))}
}

func (s *session) Interpose(name string, chosen unsafe.Pointer) native.Import {
	if chosen == nil {
		return native.Import{}
	}
	function := C.gpu_interpose(s.c, cString(name), chosen)
	if function == nil {
		return native.Import{}
	}
	return native.Import{Function: function, Context: unsafe.Pointer(s.c.passages)}
}

func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }

// Start opens the device and loads the images, so that a missing driver or a refused image fails the load.
func (s *session) Start() error {
	program := s.module.Program
	switch program.Device {
	case "":
		return nil
	case "cpu":
		s.c.kind = C.GPU_CPU
	case "cuda":
		s.c.kind = C.GPU_CUDA
	case "hip":
		s.c.kind = C.GPU_HIP
	default:
		return fmt.Errorf("the Program needs the device %q, which this mlirjit does not know", program.Device)
	}
	if err := s.step(C.gpu_session_open, "open device", program.Device); err != nil {
		return err
	}
	s.streaming = s.c.kind != C.GPU_CPU
	for i, image := range program.DeviceImages {
		s.c.index, s.c.image = C.int64_t(i), unsafe.Add(s.module.Base, image.Data)
		if err := s.step(C.gpu_session_load, "register image", image.Name); err != nil {
			return fmt.Errorf("the device refused the kernels of @%s, which were compiled for %s: %w", image.Name, image.Chip, err)
		}
	}
	return nil
}

func (s *session) step(function unsafe.Pointer, action, subject string) error {
	defer s.module.Record(action, subject, time.Now())
	if err := s.module.Native.Run(function, unsafe.Pointer(s.c)); err != nil {
		return err
	}
	if !s.c.ok {
		return errors.New(s.message())
	}
	return nil
}

func (s *session) message() string { return C.GoString(&s.c.error.message[0]) }

// Drain waits for the streams. A driver's wait cannot be cancelled, so the context is looked at only before it.
func (s *session) Drain(ctx context.Context) error {
	if !s.streaming {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	C.gpu_session_drain(s.c)
	return nil
}

func (s *session) Release(exiting bool) {
	leftovers := slices.Concat(s.unfreed(&s.c.device.allocated), s.unfreed(&s.c.foreign))
	if s.c.drain_failed {
		leftovers = append(leftovers, report.Leftover{Kind: "device error", Detail: s.message()})
	}
	s.mu.Lock()
	s.leftovers = leftovers
	s.mu.Unlock()

	s.streaming, s.c.exiting = false, C.bool(exiting)
	// No module code runs in the release, so nothing can cut it short.
	_ = s.module.Native.Run(C.gpu_session_release, unsafe.Pointer(s.c))
}

func (s *session) Free() { C.gpu_session_free(s.c) }
