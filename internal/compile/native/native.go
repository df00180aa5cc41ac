// Package native links MLIR and LLVM, and holds the C++ for the little that their C APIs do not reach. It is apart from
// the bindings so that a change to them neither compiles C++ nor tries the link again.
package native

// #cgo CXXFLAGS: -std=c++17 -O1 -g0 -Wall -Wextra -Werror -fno-exceptions -isystem /usr/lib/llvm-22/include
// #cgo LDFLAGS: -L/usr/lib/llvm-22/lib
import "C"
