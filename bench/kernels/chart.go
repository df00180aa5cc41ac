package main

import (
	"bytes"
	"fmt"
	"html"
)

// A bar is one group of a chart, with a ratio for each series.
type bar struct {
	label  string
	ratios []float64
}

// drawChart gives an SVG of horizontal bars. One that is longer than the scale is cut, and has its figure beside it.
func drawChart(title string, series []string, bars []bar) []byte {
	const left, top, unit, longest, thickness, gap = 190, 64, 250, 2.0, 6, 10
	colours := []string{"#0072b2", "#56b4e9", "#d55e00", "#e69f00"}
	pitch := len(series)*thickness + gap
	bottom := top + len(bars)*pitch

	var svg bytes.Buffer
	text := func(x, y int, anchor, content string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(content))
	}
	box := func(x, y, width, height int, colour string) {
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, height, colour)
	}
	width, height := left+int(longest*unit)+50, bottom+26
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	box(0, 0, width, height, "white")
	text(left, 20, "start", title)
	for i, name := range series {
		box(left+i*125, 34, 10, 10, colours[i])
		text(left+i*125+15, 43, "start", name)
	}
	for ratio := 0.0; ratio <= longest; ratio += 0.5 {
		box(left+int(ratio*unit), top-gap/2, 1, bottom-top, "#cccccc")
		text(left+int(ratio*unit), bottom+12, "middle", percent(ratio))
	}
	for i, b := range bars {
		y, most := top+i*pitch, 0.0
		text(left-8, y+pitch/2, "end", b.label)
		for j, ratio := range b.ratios {
			box(left, y+j*thickness, int(min(ratio, longest)*unit), thickness-1, colours[j])
			most = max(most, ratio)
		}
		if most > longest {
			text(left+int(longest*unit)+5, y+pitch/2, "start", percent(most))
		}
	}
	box(left+unit, top-gap/2, 1, bottom-top, "black")
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
