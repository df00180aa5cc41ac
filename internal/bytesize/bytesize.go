// Package bytesize reads and writes amounts of memory as people do.
package bytesize

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
)

const prefixes = "KMGT"

// FromEnv reads a size such as 4096, 512M or 1.5GiB from an environment variable. Units are powers of 1024.
func FromEnv(name string, unset int64) (int64, error) {
	text := os.Getenv(name)
	if text == "" {
		return unset, nil
	}
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "IB"), "B")
	shift := 0
	for i, prefix := range prefixes {
		if digits, ok := strings.CutSuffix(number, string(prefix)); ok {
			number, shift = digits, 10*(i+1)
			break
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := math.Ldexp(value, shift); err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("%s is %q, which is not a size such as 512M or 4G", name, text)
}

// Format spells a size in the largest unit that it fills.
func Format(size int64) string {
	for i := len(prefixes); i > 0; i-- {
		if value := math.Ldexp(float64(size), -10*i); value >= 1 {
			return fmt.Sprintf("%g %ciB", math.Round(value*10)/10, prefixes[i-1])
		}
	}
	return fmt.Sprintf("%d B", size)
}
