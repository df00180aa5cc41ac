package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/bytesize"
	"github.com/mlirjit/mlirjit/internal/run/fault"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// Item is a finding or a note.
type Item struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Count   int64  `json:"count,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
}

// A judge sorts the leftovers of one program into findings and notes.
type judge struct {
	program *artifact.Program
	// places is made at the first leak, since it reads the line tables.
	places func(artifact.Offset) (function, place string)
}

func (j *judge) leftovers(r report.Report) (findings, notes []Item) {
	add := func(isNote bool, items ...Item) {
		if isNote {
			notes = append(notes, items...)
		} else {
			findings = append(findings, items...)
		}
	}
	add(false, threads(r.Threads, false)...)
	add(true, threads(r.Threads, true)...)
	for _, library := range r.Libraries {
		add(library.Engine || library.Shared, Item{Kind: "library", Subject: library.Path, Detail: "still loaded: " + library.Reason})
	}
	add(false, j.blocks(r.Blocks)...)
	add(false, asyncObjects(r.Async)...)
	for _, image := range r.Images {
		add(image.Repair == "", deviceImage(image))
	}
	for _, leftover := range r.Leftovers {
		add(false, Item{Kind: "other", Subject: leftover.Kind, Detail: leftover.Detail})
	}
	if r.CodeKept != "" {
		add(true, Item{Kind: "code", Subject: j.program.Source, Detail: "still mapped: " + r.CodeKept})
	}
	return findings, notes
}

// threads makes one item of all that have the same name.
func threads(all []report.Thread, ofEngine bool) []Item {
	var items []Item
	for _, thread := range all {
		if thread.Engine == ofEngine {
			items = merge(items, Item{Kind: "thread", Subject: thread.Name, Count: 1})
		}
	}
	for i, item := range items {
		items[i].Detail = counted(item.Count, "thread") + " still alive"
	}
	return items
}

// blocks makes one item of each place in the source, which unrolling may have made into many calls. The largest is first.
func (j *judge) blocks(all []report.Blocks) []Item {
	var items []Item
	for _, blocks := range all {
		items = merge(items, Item{Kind: "heap", Subject: j.place(blocks.Caller), Count: blocks.Count, Bytes: blocks.Bytes})
	}
	for i, item := range items {
		items[i].Detail = fmt.Sprintf("%s in %s never freed", bytesize.Format(item.Bytes), counted(item.Count, "block"))
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Subject, b.Subject)) })
	return items
}

func (j *judge) place(caller artifact.Offset) string {
	if j.places == nil {
		j.places = fault.Places(j.program)
	}
	function, place := j.places(caller)
	if place = cmp.Or(place, j.program.Source); function == "" {
		return place
	}
	return place + " in " + function
}

func merge(items []Item, item Item) []Item {
	at := slices.IndexFunc(items, func(known Item) bool { return known.Subject == item.Subject })
	if at < 0 {
		return append(items, item)
	}
	items[at].Count += item.Count
	items[at].Bytes += item.Bytes
	return items
}

func asyncObjects(async report.Async) []Item {
	var items []Item
	add := func(noun string, count int64) {
		if count > 0 {
			items = append(items, Item{Kind: "async", Subject: noun, Detail: counted(count, noun) + " never released", Count: count})
		}
	}
	add("token", async.Tokens)
	add("value", async.Values)
	add("group", async.Groups)
	return items
}

func deviceImage(image report.Image) Item {
	detail := cmp.Or(image.Repair, "registered and unregistered")
	if len(image.Kernels) > 0 {
		detail += " (kernels: " + strings.Join(image.Kernels, ", ") + ")"
	}
	return Item{Kind: "image", Subject: image.Runtime + " " + image.Name, Detail: detail}
}

func counted(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
