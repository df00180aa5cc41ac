package cpu

// The CPUID instruction traps under a hypervisor, at tens of microseconds a time. glibc has already run it, and keeps
// the answers together with what the kernel has enabled.

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#include <cpuid.h>
#include <sys/platform/x86.h>

static unsigned enabled_state(void) {
  unsigned low;
  __asm__("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

static unsigned avx10_version(void) {
  unsigned a, b, c, d;
  return __get_cpuid_count(0x24, 0, &a, &b, &c, &d) ? b & 0xff : 0;
}
*/
import "C"

import (
	"encoding/binary"
	"sync"
)

const baseline = "x86-64"

// The leaves of CPUID, in the order of glibc's table.
const (
	leaf1 = iota
	leaf7
	leaf80000001
	_
	_
	_
	leaf71
	leafCount
)

const (
	eax = iota
	ebx
	ecx
	edx
)

var leaves = sync.OnceValue(func() *[leafCount]C.struct_cpuid_feature {
	all := new([leafCount]C.struct_cpuid_feature)
	for i := range all {
		all[i] = *C.__x86_get_cpuid_feature_leaf(C.uint(i))
	}
	return all
})

// Identity differs between processors for which the compiler may generate different code.
func Identity() []byte {
	all := *leaves()
	all[leaf1].cpuid_array[ebx] = 0 // the number of the core that was asked
	var identity []byte
	for _, leaf := range all {
		for register := range leaf.cpuid_array {
			identity = binary.LittleEndian.AppendUint32(identity, uint32(leaf.cpuid_array[register]))
			identity = binary.LittleEndian.AppendUint32(identity, uint32(leaf.active_array[register]))
		}
	}
	return identity
}

// feature is a bit of CPUID. An older glibc never marks a newer feature as usable, so one that names a base counts as
// usable when it is present and its base is usable.
type feature struct {
	name                string
	leaf, register, bit uint8
	base                string
}

func lacks(name string) bool {
	for _, f := range &features {
		if f.name != name {
			continue
		}
		leaf := leaves()[f.leaf]
		if f.base == "" {
			return leaf.active_array[f.register]>>f.bit&1 == 0
		}
		return leaf.cpuid_array[f.register]>>f.bit&1 == 0 || lacks(f.base) || lacksBeyondBit(name)
	}
	return false
}

// lacksBeyondBit asks what a feature's bit does not tell. The bit is set, and the feature's base is usable.
func lacksBeyondBit(name string) bool {
	const apxRegisters = 1 << 19 // which an older kernel leaves disabled
	switch name {
	case "avx10.2":
		return C.avx10_version() < 2
	case "egpr", "ndd", "push2pop2":
		return C.enabled_state()&apxRegisters == 0
	}
	return false
}

var features = [...]feature{
	{"sse2", leaf1, edx, 26, ""},
	{"sse3", leaf1, ecx, 0, ""},
	{"pclmul", leaf1, ecx, 1, ""},
	{"ssse3", leaf1, ecx, 9, ""},
	{"fma", leaf1, ecx, 12, ""},
	{"cx16", leaf1, ecx, 13, ""},
	{"sse4.1", leaf1, ecx, 19, ""},
	{"sse4.2", leaf1, ecx, 20, ""},
	{"crc32", leaf1, ecx, 20, ""},
	{"movbe", leaf1, ecx, 22, ""},
	{"popcnt", leaf1, ecx, 23, ""},
	{"aes", leaf1, ecx, 25, ""},
	{"avx", leaf1, ecx, 28, ""},
	{"f16c", leaf1, ecx, 29, ""},

	{"bmi", leaf7, ebx, 3, ""},
	{"avx2", leaf7, ebx, 5, ""},
	{"bmi2", leaf7, ebx, 8, ""},
	{"avx512f", leaf7, ebx, 16, ""},
	{"avx512dq", leaf7, ebx, 17, "avx512f"},
	{"adx", leaf7, ebx, 19, "sse2"},
	{"avx512ifma", leaf7, ebx, 21, "avx512f"},
	{"avx512cd", leaf7, ebx, 28, "avx512f"},
	{"sha", leaf7, ebx, 29, "sse2"},
	{"avx512bw", leaf7, ebx, 30, "avx512f"},
	{"avx512vl", leaf7, ebx, 31, "avx512f"},
	{"avx512vbmi", leaf7, ecx, 1, "avx512f"},
	{"avx512vbmi2", leaf7, ecx, 6, "avx512f"},
	{"gfni", leaf7, ecx, 8, "sse2"},
	{"vaes", leaf7, ecx, 9, "avx"},
	{"vpclmulqdq", leaf7, ecx, 10, "avx"},
	{"avx512vnni", leaf7, ecx, 11, "avx512f"},
	{"avx512bitalg", leaf7, ecx, 12, "avx512f"},
	{"avx512vpopcntdq", leaf7, ecx, 14, "avx512f"},
	{"avx512vp2intersect", leaf7, edx, 8, "avx512f"},
	{"amx-bf16", leaf7, edx, 22, "amx-tile"},
	{"avx512fp16", leaf7, edx, 23, "avx512f"},
	{"amx-tile", leaf7, edx, 24, ""},
	{"amx-int8", leaf7, edx, 25, "amx-tile"},

	{"sha512", leaf71, eax, 0, "avx"},
	{"sm3", leaf71, eax, 1, "avx"},
	{"sm4", leaf71, eax, 2, "avx"},
	{"raoint", leaf71, eax, 3, "sse2"},
	{"avxvnni", leaf71, eax, 4, "avx"},
	{"avx512bf16", leaf71, eax, 5, "avx512f"},
	{"cmpccxadd", leaf71, eax, 7, "sse2"},
	{"amx-fp16", leaf71, eax, 21, "amx-tile"},
	{"avxifma", leaf71, eax, 23, "avx"},
	{"movrs", leaf71, eax, 31, "sse2"},
	{"avxvnniint8", leaf71, edx, 4, "avx"},
	{"avxneconvert", leaf71, edx, 5, "avx"},
	{"amx-complex", leaf71, edx, 8, "amx-tile"},
	{"avxvnniint16", leaf71, edx, 10, "avx"},
	{"avx10.1", leaf71, edx, 19, "avx512f"},
	{"avx10.2", leaf71, edx, 19, "avx512f"},
	{"egpr", leaf71, edx, 21, "avx"},
	{"ndd", leaf71, edx, 21, "avx"},
	{"push2pop2", leaf71, edx, 21, "avx"},

	{"sahf", leaf80000001, ecx, 0, "sse2"},
	{"lzcnt", leaf80000001, ecx, 5, "sse2"},
	{"sse4a", leaf80000001, ecx, 6, "sse2"},
	{"xop", leaf80000001, ecx, 11, "avx"},
	{"fma4", leaf80000001, ecx, 16, "avx"},
	{"tbm", leaf80000001, ecx, 21, "sse2"},
}
