// Package hip runs kernels through the HIP runtime, libamdhip64, which it opens on demand. Its interface is hip.h.
package hip

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
import "C"
