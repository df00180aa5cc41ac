package main

import (
	"fmt"
	"strconv"
	"strings"
)

// An op is a linalg op on memrefs. The last type is the output's.
type op struct {
	name, head, tail string
	types            []string
}

func transposed(a, b string) string {
	return fmt.Sprintf("linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (%s)>, affine_map<(m, n, k) -> (%s)>, affine_map<(m, n, k) -> (m, n)>]", a, b)
}

func allOps() []op {
	types := strings.Fields
	square, wide := types("768x768xf32 768x768xf32 768x768xf32"), types("1024x1024xf32 1024x1024xf32")
	return []op{
		{"matmul 768³", "linalg.matmul", "", square},
		{"matmul 768³, A transposed", transposed("k, m", "k, n"), "", square},
		{"matmul 768³, B transposed", transposed("m, k", "n, k"), "", square},
		{"matmul 768³, i8 to i32", "linalg.matmul", "", types("768x768xi8 768x768xi8 768x768xi32")},
		{"batch_matmul, 32 of 128×128×64", "linalg.batch_matmul", "", types("32x128x64xf32 32x64x128xf32 32x128x128xf32")},
		{"matvec 2048²", "linalg.matvec", "", types("2048x2048xf32 2048xf32 2048xf32")},
		{"vecmat 2048²", "linalg.vecmat", "", types("2048xf32 2048x2048xf32 2048xf32")},
		{"conv 3×3, 56×56×64, NHWC", "linalg.conv_2d_nhwc_hwcf", "", types("1x58x58x64xf32 3x3x64x64xf32 1x56x56x64xf32")},
		{"conv 3×3, 56×56×64, NCHW", "linalg.conv_2d_nchw_fchw", "", types("1x64x58x58xf32 64x64x3x3xf32 1x64x56x56xf32")},
		{"depthwise 3×3, 56×56×128, NHWC", "linalg.depthwise_conv_2d_nhwc_hwc", "", types("1x58x58x128xf32 3x3x128xf32 1x56x56x128xf32")},
		{"depthwise 3×3, 56×56×128, NCHW", "linalg.depthwise_conv_2d_nchw_chw", "", types("1x128x58x58xf32 128x3x3xf32 1x128x56x56xf32")},
		{"max pooling 3×3, 56×56×128", "linalg.pooling_nhwc_max", "", types("1x58x58x128xf32 3x3xf32 1x56x56x128xf32")},
		{"sum of each row, 1024²", "linalg.reduce {arith.addf}", "dimensions = [1]", types("1024x1024xf32 1024xf32")},
		{"sum of each column, 1024²", "linalg.reduce {arith.addf}", "dimensions = [0]", types("1024x1024xf32 1024xf32")},
		{"transpose 1024²", "linalg.transpose", "permutation = [1, 0]", wide},
		{"exp 1024²", "linalg.exp", "", wide},
		{"log 1024²", "linalg.log", "", wide},
		{"tanh 1024²", "linalg.tanh", "", wide},
		{"erf 1024²", "linalg.erf", "", wide},
	}
}

func (o op) source() string {
	var params, names, types []string
	for i, t := range o.types {
		names, types = append(names, "%a"+strconv.Itoa(i)), append(types, "memref<"+t+">")
		params = append(params, names[i]+": "+types[i])
	}
	last := len(names) - 1
	return fmt.Sprintf("func.func @op(%s) {\n%s ins(%s : %s) outs(%s : %s) %s\nreturn\n}", strings.Join(params, ", "),
		o.head, strings.Join(names[:last], ", "), strings.Join(types[:last], ", "), names[last], types[last], o.tail)
}

func (o op) arguments() (variables []any) {
	for _, t := range o.types {
		parts := strings.Split(t, "x")
		var shape []int
		for _, size := range parts[:len(parts)-1] {
			shape = append(shape, must(strconv.Atoi(size)))
		}
		switch parts[len(parts)-1] {
		case "i8":
			variables = append(variables, random[int8](shape...))
		case "i32":
			variables = append(variables, random[int32](shape...))
		default:
			variables = append(variables, random[float32](shape...))
		}
	}
	return variables
}

func ops() {
	printHeader("Op", "Plain loops, ms", "1 thread, ms", "2 threads, ms", "Speed-up on 1 thread")
	for _, o := range allOps() {
		if !wanted(o.name) {
			continue
		}
		tuned, args := compileTuned(o.source()), o.arguments()
		seconds := race(enter(compilePlain(o.source()), 1, "op", args...), enter(tuned, 1, "op", args...), enter(tuned, 2, "op", args...))
		printRow(o.name, figure(seconds[0]*1e3), figure(seconds[1]*1e3), figure(seconds[2]*1e3), figure(seconds[0]/seconds[1])+"×")
	}
}
