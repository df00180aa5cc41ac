package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// checkEntry makes mlir-runner's checks of the entry point, in its order and its words.
func checkEntry(functions []artifact.Function, name, resultType string) (*artifact.Function, error) {
	switch resultType {
	case "f32", "i32", "i64", "void":
	default:
		return nil, errors.New("unsupported function type")
	}
	entry := (&artifact.Manifest{Functions: functions}).Function(name)
	switch {
	case entry == nil:
		return nil, errors.New("entry point not found")
	case len(entry.Params) > 0:
		return nil, errors.New("JIT can't invoke a main function expecting arguments")
	case resultType == "void" && len(entry.Results) > 0:
		return nil, errors.New("expected void function")
	case resultType != "void" && (len(entry.Results) != 1 || entry.Results[0].String() != resultType):
		return nil, fmt.Errorf("only single %s function result supported", resultType)
	}
	return entry, nil
}

// formatResult is the line that mlir-runner prints for a result with these bits, and empty for void.
func formatResult(resultType string, bits uint64) string {
	switch resultType {
	case "i32":
		return fmt.Sprintln(int32(bits))
	case "i64":
		return fmt.Sprintln(int64(bits))
	case "f32":
		return formatFloat(float64(math.Float32frombits(uint32(bits)))) + "\n"
	}
	return ""
}

func formatFloat(x float64) string {
	switch {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "INF"
	case math.IsInf(x, -1):
		return "-INF"
	}
	return strconv.FormatFloat(x, 'e', 6, 64)
}
