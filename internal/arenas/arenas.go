// Package arenas lets an executable that imports it start under a modest ulimit -v, and refuse a lower one in one line.
//
// glibc reserves 64 MiB of address space for each thread's malloc arena, which Go's own threads never use. Under a
// limit those reservations take whatever is left, and then Go cannot grow its heap or start a thread.
package arenas

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
import "C"
