package tune_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

// namedOps has each op's name, its operands and its attributes. An operand has a letter for each dimension, and "." is
// a zero point. X, Y and Z are the results x, y and z, under the windows p, q and r.
const namedOps = `matmul: ik kj ij
matmul: ik kj ij: {cast = #linalg.type_fn<cast_unsigned>}
matmul: ki jk ij: indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
matmul: k kj ij: indexing_maps = [affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
matmul: ik k ij: indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i, j)>]
contract: ink kjg gjni: indexing_maps = [affine_map<(g, i, j, k, n) -> (i, n, k)>, affine_map<(g, i, j, k, n) -> (k, j, g)>, affine_map<(g, i, j, k, n) -> (g, j, n, i)>]
contract: cnik kjnc nij: indexing_maps = [affine_map<(c, i, j, k, n) -> (c, n, i, k)>, affine_map<(c, i, j, k, n) -> (k, j, n, c)>, affine_map<(c, i, j, k, n) -> (n, i, j)>]
quantized_matmul: ik kj . . ij
quantized_batch_matmul: nik nkj . . nij
batch_matmul: nik nkj nij
batch_reduce_matmul: nik nkj ij
mmt4d: xcpq ycfq xypf
batch_mmt4d: nxcpq nycfq nxypf
matvec: ik k i
vecmat: k kj j
batch_matvec: nik nk ni
batch_vecmat: nk nkj nj
dot: k k _
conv_1d: X p x
conv_2d: XY pq xy
conv_3d: XYZ pqr xyz
conv_1d_nwc_wcf: nXc pcf nxf
conv_1d_ncw_fcw: ncX fcp nfx
conv_2d_nhwc_hwcf: nXYc pqcf nxyf
conv_2d_nhwc_fhwc: nXYc fpqc nxyf
conv_2d_nchw_fchw: ncXY fcpq nfxy
conv_2d_nhwc_hwcf_q: nXYc pqcf . . nxyf
conv_2d_nhwc_fhwc_q: nXYc fpqc . . nxyf
conv_2d_nchw_fchw_q: ncXY fcpq . . nfxy
conv_2d_ngchw_fgchw: ngcXY fgcpq ngfxy
conv_2d_ngchw_gfchw: ngcXY gfcpq ngfxy
conv_2d_ngchw_gfchw_q: ngcXY gfcpq . . ngfxy
conv_2d_nhwgc_gfhwc: nXYgc gfpqc nxygf
conv_2d_nhwgc_gfhwc_q: nXYgc gfpqc . . nxygf
conv_3d_ndhwc_dhwcf: nXYZc pqrcf nxyzf
conv_3d_ndhwc_dhwcf_q: nXYZc pqrcf . . nxyzf
conv_3d_ncdhw_fcdhw: ncXYZ fcpqr nfxyz
depthwise_conv_1d_nwc_wc: nXc pc nxc
depthwise_conv_1d_ncw_cw: ncX cp ncx
depthwise_conv_1d_nwc_wcm: nXc pcg nxcg
depthwise_conv_2d_nhwc_hwc: nXYc pqc nxyc
depthwise_conv_2d_nchw_chw: ncXY cpq ncxy
depthwise_conv_2d_nhwc_hwcm: nXYc pqcg nxycg
depthwise_conv_2d_nhwc_hwc_q: nXYc pqc . . nxyc
depthwise_conv_2d_nhwc_hwcm_q: nXYc pqcg . . nxycg
depthwise_conv_3d_ndhwc_dhwc: nXYZc pqrc nxyzc
depthwise_conv_3d_ncdhw_cdhw: ncXYZ cpqr ncxyz
depthwise_conv_3d_ndhwc_dhwcm: nXYZc pqrcg nxyzcg
pooling_nwc_sum: nXc p nxc
pooling_nwc_min: nXc p nxc
pooling_nwc_max_unsigned: nXc p nxc
pooling_ncw_sum: ncX p ncx
pooling_ncw_max: ncX p ncx
pooling_nhwc_sum: nXYc pq nxyc
pooling_nhwc_max: nXYc pq nxyc
pooling_nhwc_min_unsigned: nXYc pq nxyc
pooling_nchw_sum: ncXY pq ncxy
pooling_nchw_max: ncXY pq ncxy
pooling_ndhwc_sum: nXYZc pqr nxyzc
pooling_ndhwc_min: nXYZc pqr nxyzc`

// drawExtents gives each letter a length, such that the op is worth a kernel and quick in plain loops.
func drawExtents(random *rand.Rand, operands string) map[rune]int {
	for {
		extents, points := map[rune]int{}, 1
		for _, letter := range "cfgijknpqrxyz" {
			if strings.ContainsRune(operands, letter) {
				extents[letter] = 1 + random.IntN(oneOf(random, 1, 4, 20, 70, 300, 3000))
				if strings.ContainsRune("gnpqr", letter) {
					extents[letter] = oneOf(random, 1, 1, 2, 3, 3, 5)
				}
				points = min(points*extents[letter], 1<<30)
			}
		}
		if points > 2000 && points < 1_000_000 {
			return extents
		}
	}
}

func TestNamedOps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := seeded(t)
		fields := append(strings.SplitN(oneOf(random, strings.Split(namedOps, "\n")...), ": ", 3), "")
		name, operands, attributes := fields[0], fields[1], fields[2]
		extents, allStatic := drawExtents(random, operands), random.IntN(2) == 0
		var strides, dilations []string
		for i, letter := range "XYZ" {
			if strings.ContainsRune(operands, letter) {
				stride, dilation := 1, 1
				if strings.Count(name, "_") > 1 {
					stride, dilation = oneOf(random, 1, 1, 2, 3), oneOf(random, 1, 1, 2)
					strides, dilations = append(strides, fmt.Sprint(stride)), append(dilations, fmt.Sprint(dilation))
					attributes = fmt.Sprintf("{strides = dense<[%s]> : tensor<%dxi64>, dilations = dense<[%s]> : tensor<%[2]dxi64>}",
						strings.Join(strides, ", "), i+1, strings.Join(dilations, ", "))
				}
				extents[letter] = (extents[unicode.ToLower(letter)]-1)*stride + (extents[rune("pqr"[i])]-1)*dilation + 1 + random.IntN(2)
			}
		}

		elems := [][2]string{{"i8", "i32"}, {"i16", "i32"}, {"i32", "i32"}, {"i8", "i64"}, {"i8", "i16"}}
		if !strings.Contains(operands, ".") && !strings.HasSuffix(name, "unsigned") {
			elems = append(elems, [][2]string{{"f32", "f32"}, {"f32", "f32"}, {"f32", "f32"}, {"f64", "f64"}, {"f32", "f64"}, {"i8", "f64"}}...)
		}
		elem, kind := oneOf(random, elems...), oneOf(random, "tensor", "memref")
		var params []parameter
		var names, types []string
		for i, letters := range strings.Fields(operands) {
			p := parameter{kind: kind, elem: elem[(i+1)/len(strings.Fields(operands))]}
			for _, letter := range strings.Trim(letters, "._") {
				p.shape, p.dynamic = append(p.shape, extents[letter]), append(p.dynamic, !allStatic && random.IntN(2) == 0)
			}
			if letters == "." {
				p = parameter{elem: "i32"}
			}
			params, names, types = append(params, p), append(names, fmt.Sprint("%a", i)), append(types, p.String())
		}
		last, results := len(params)-1, ""
		body := fmt.Sprintf("linalg.%s %s ins(%s : %s) outs(%s : %s)", name, attributes,
			strings.Join(names[:last], ", "), strings.Join(types[:last], ", "), names[last], types[last])
		if kind == "tensor" {
			body, results = fmt.Sprintf("%%r = %s -> %s\nreturn %%r : %[2]s", body, types[last]), types[last]
		} else {
			body += "\nreturn"
		}
		expectPlainResults(t, random, params, results, body, random.IntN(2) == 0)
	})
}
