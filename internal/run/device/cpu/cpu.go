// Package cpu is the device that runs kernels on the host's cores. Its interface is cpu.h.
package cpu

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
import "C"

import "embed"

// Sources holds the device as C that needs only libc and, in the folder above, driver.h.
//
//go:embed cpu.h cpu.c block.c
var Sources embed.FS
