package array

import (
	"strings"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

// How a large array is shortened.
const (
	shortenAbove = 256
	edgeItems    = 3
)

// String is a literal on one line, with "..." for the middle of a large array.
func (a Array) String() string {
	if a.Len() == 0 {
		return a.Type() + "=[]"
	}
	p := printer{Array: a, strides: call.RowMajor(a.Shape)}
	p.print(0, 0)
	return a.Type() + "=" + p.text.String()
}

// Scalar spells the first element alone.
func (a Array) Scalar() string { return formatElement(a.Elem, a.element(0)) }

type printer struct {
	Array
	strides []int
	text    strings.Builder
	printed int
}

func (p *printer) print(dimension, offset int) {
	if dimension == len(p.Shape) {
		p.text.WriteString(formatElement(p.Elem, p.element(offset)))
		p.printed++
		return
	}
	p.text.WriteByte('[')
	for i, extent := 0, p.Shape[dimension]; i < extent; i++ {
		if i > 0 {
			p.text.WriteString(", ")
		}
		if p.printed == shortenAbove {
			p.text.WriteString("...")
			break
		}
		if i == edgeItems && extent > 2*edgeItems && p.Len() > shortenAbove {
			p.text.WriteString("..., ")
			i = extent - edgeItems
		}
		p.print(dimension+1, offset+i*p.strides[dimension])
	}
	p.text.WriteByte(']')
}
