package mlir

// #include "glue.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"
)

// Diagnostic is a message from MLIR.
type Diagnostic struct {
	// Severity is "error", "warning", "note" or "remark".
	Severity string
	Message  string
	Location Location
	Notes    []Diagnostic
}

//export mlirjitDiagnostic
func mlirjitDiagnostic(d C.MlirDiagnostic, handle C.uintptr_t) {
	cgo.Handle(handle).Value().(func(Diagnostic))(readDiagnostic(d))
}

func readDiagnostic(d C.MlirDiagnostic) Diagnostic {
	severities := [...]string{
		C.MlirDiagnosticError: "error", C.MlirDiagnosticWarning: "warning",
		C.MlirDiagnosticNote: "note", C.MlirDiagnosticRemark: "remark",
	}
	return Diagnostic{
		Severity: severities[C.mlirDiagnosticGetSeverity(d)],
		Message:  printed(func(print C.MlirStringCallback, text unsafe.Pointer) { C.mlirDiagnosticPrint(d, print, text) }),
		Location: Location{C.mlirDiagnosticGetLocation(d)},
		Notes: collect(C.mlirDiagnosticGetNumNotes(d), func(i C.intptr_t) Diagnostic {
			return readDiagnostic(C.mlirDiagnosticGetNote(d, i))
		}),
	}
}

// Errorf reports an error at op's place in the source, and returns ErrReported.
func (o Op) Errorf(format string, args ...any) error {
	message := C.CString(fmt.Sprintf(format, args...))
	defer C.free(unsafe.Pointer(message))
	C.mlirEmitError(o.Location().c, message)
	return ErrReported
}

// Location is where an op came from.
type Location struct{ c C.MlirLocation }

// Place is a position in a file. Line is 0 when it is unknown.
type Place struct {
	File         string
	Line, Column int
}

// String is "file:line:column", or empty for an unknown place.
func (p Place) String() string {
	if p.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Location is the location of a place.
func (c Context) Location(p Place) Location {
	return Location{C.mlirLocationFileLineColGet(c.c, ref(p.File), C.uint(p.Line), C.uint(p.Column))}
}

// IsPlace reports whether l is a position in a file and nothing more.
func (l Location) IsPlace() bool { return bool(C.mlirLocationIsAFileLineColRange(l.c)) }

// Place is the first position that l holds; for an inlined op, the op's own and not the call's.
func (l Location) Place() Place {
	switch {
	case l.IsPlace():
		return Place{
			File:   goString(C.mlirIdentifierStr(C.mlirLocationFileLineColRangeGetFilename(l.c))),
			Line:   int(C.mlirLocationFileLineColRangeGetStartLine(l.c)),
			Column: int(C.mlirLocationFileLineColRangeGetStartColumn(l.c)),
		}
	case bool(C.mlirLocationIsACallSite(l.c)):
		return Location{C.mlirLocationCallSiteGetCallee(l.c)}.Place()
	case bool(C.mlirLocationIsAName(l.c)):
		return Location{C.mlirLocationNameGetChildLoc(l.c)}.Place()
	case bool(C.mlirLocationIsAFused(l.c)):
		parts := make([]C.MlirLocation, C.mlirLocationFusedGetNumLocations(l.c))
		C.mlirLocationFusedGetLocations(l.c, unsafe.SliceData(parts))
		for _, part := range parts {
			if place := (Location{part}).Place(); place.Line > 0 {
				return place
			}
		}
	}
	return Place{}
}

func (l Location) String() string {
	return printed(func(print C.MlirStringCallback, text unsafe.Pointer) { C.mlirLocationPrint(l.c, print, text) })
}
