package device

// #include "session.h"
import "C"

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/report"
)

func (s *session) Report(r *report.Report) {
	C.gpu_registry_lock()
	var images []*C.struct_gpu_image
	for image := s.c.registry.newest; image != nil; image = image.older {
		images = append(images, image)
	}
	slices.Reverse(images)
	for i, image := range images {
		described := s.describe(image, i)
		r.Images = append(r.Images, described)
		if image.index < 0 {
			addEvent(r, report.Load, "register image", described.Name, image.registered)
		}
		addEvent(r, report.Teardown, "unregister image", described.Name, image.unregistered)
		for _, name := range names(image.clashes) {
			r.Leftovers = append(r.Leftovers, report.Leftover{
				Kind:   "shared kernel name",
				Detail: name + " is a SYCL kernel of another live module too, and the runtime may run either",
			})
		}
	}
	C.gpu_registry_unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	r.Leftovers = append(r.Leftovers, s.leftovers...)
}

func (s *session) describe(image *C.struct_gpu_image, number int) report.Image {
	if program := s.module.Program; image.index >= 0 {
		own := program.DeviceImages[image.index]
		return report.Image{Runtime: program.Device, Name: own.Name, Kernels: slices.Clone(own.Kernels)}
	}
	repairs := [...]string{
		C.GPU_FORGOTTEN: "the module never unregistered it, so the engine did",
		C.GPU_REPEATED:  "the module unregistered it again, and the engine dropped that call",
		C.GPU_LATE:      "the module unregistered it too late: the engine did it in time, and dropped that call",
	}
	return report.Image{Runtime: C.GoString(image.runtime), Name: fmt.Sprint("#", number+1), Kernels: names(image.kernels), Repair: repairs[image.repair]}
}

// addEvent puts something that C noted among the events, unless it has not happened.
func addEvent(r *report.Report, stage report.Stage, action, subject string, at C.struct_timespec) {
	if at.tv_sec != 0 {
		start := time.Unix(int64(at.tv_sec), int64(at.tv_nsec))
		r.Events = append(r.Events, report.Event{Stage: stage, Action: action, Subject: subject, Start: start})
	}
}

func names(list C.struct_gpu_names) []string {
	return strings.FieldsFunc(C.GoStringN(list.text, C.int(list.size)), func(r rune) bool { return r == 0 })
}

// unfreed sums the blocks up by the place that allocated them. The module must still be mapped.
func (s *session) unfreed(blocks *C.struct_gpu_blocks) []report.Leftover {
	C.pthread_mutex_lock(&s.c.device.lock)
	list := make([]C.struct_gpu_block, blocks.count+1)
	C.gpu_blocks_list(blocks, &list[0])
	C.pthread_mutex_unlock(&s.c.device.lock)

	type total struct{ count, bytes int64 }
	totals := map[string]total{}
	for _, block := range list[:len(list)-1] {
		place := C.GoString(block.place)
		totals[place] = total{totals[place].count + 1, totals[place].bytes + int64(block.size)}
	}
	var leftovers []report.Leftover
	for _, place := range slices.Sorted(maps.Keys(totals)) {
		detail := fmt.Sprintf("%d bytes never freed", totals[place].bytes)
		if count := totals[place].count; count > 1 {
			detail += fmt.Sprintf(" in %d blocks", count)
		}
		if place != "" {
			detail += ", allocated at " + place
		}
		leftovers = append(leftovers, report.Leftover{Kind: "device memory", Detail: detail})
	}
	return leftovers
}
