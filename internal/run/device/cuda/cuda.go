// Package cuda runs kernels through the CUDA driver, libcuda.so.1, which it opens on demand. Its interface is cuda.h.
package cuda

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
import "C"
