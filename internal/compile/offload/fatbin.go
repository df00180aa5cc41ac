package offload

import (
	"encoding/binary"
	"strconv"
	"strings"
)

var le = binary.LittleEndian

func padded(data []byte, unit int) []byte {
	return append(data, make([]byte, (unit-len(data)%unit)%unit)...)
}

// fatbin wraps PTX, which ends in a NUL, in CUDA's container.
func fatbin(ptx []byte, chip string) []byte {
	const (
		magic      = 0xBA55ED50
		headerSize = 16
		entrySize  = 80
		kindPTX    = 1
		linux64    = 0x11
	)
	payload := padded(append([]byte(nil), ptx...), 8)
	number := strings.TrimPrefix(chip, "sm_")
	sm, _ := strconv.Atoi(strings.TrimRight(number, "af"))
	// A suffix ties the code to one chip, or to its family.
	flags := linux64 | map[byte]uint64{'a': 1 << 20, 'f': 1 << 21}[number[len(number)-1]]
	version := ptxVersion(ptx)

	file := make([]byte, headerSize+entrySize)
	le.PutUint32(file, magic)
	le.PutUint16(file[4:], 1)
	le.PutUint16(file[6:], headerSize)
	le.PutUint64(file[8:], uint64(entrySize+len(payload)))

	entry := file[headerSize:]
	le.PutUint16(entry, kindPTX)
	le.PutUint16(entry[2:], 0x0101)
	le.PutUint32(entry[4:], entrySize)
	le.PutUint64(entry[8:], uint64(len(payload)))
	le.PutUint32(entry[20:], 64) // where the bounds of the options for ptxas are
	le.PutUint16(entry[24:], uint16(version%10))
	le.PutUint16(entry[26:], uint16(version/10))
	le.PutUint32(entry[28:], uint32(sm))
	le.PutUint64(entry[40:], flags)
	le.PutUint32(entry[64:], 72) // the options, which are empty
	return append(file, payload...)
}

const bundleAlignment = 4096

// bundle wraps a code object as clang-offload-bundler does, after the empty entry that stands for the host.
func bundle(object []byte, chip string) []byte {
	file := le.AppendUint64([]byte("__CLANG_OFFLOAD_BUNDLE__"), 2)
	for i, target := range []string{"host-x86_64-unknown-linux", "hipv4-" + amdgpuTriple + "--" + chip} {
		file = le.AppendUint64(file, bundleAlignment)
		file = le.AppendUint64(file, uint64(i*len(object)))
		file = append(le.AppendUint64(file, uint64(len(target))), target...)
	}
	return append(padded(file, bundleAlignment), object...)
}
