// Package codegen takes a module from the llvm dialect to machine code, and to a Program.
package codegen

import (
	"runtime"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/offload"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

type generator struct {
	unit     *stage.Unit
	surface  *Surface
	ctx      llvm.Context
	module   llvm.Module
	manifest artifact.Manifest

	// functions holds the functions by the names that lowering left them, which some must then give up.
	functions   map[string]llvm.Value
	offsets     []wantedOffset
	unusedHosts []*artifact.Host
}

// wantedOffset is a field of the manifest that is to hold a symbol's place in the image.
type wantedOffset struct {
	symbol string
	offset *artifact.Offset
}

// Generate makes what the unit's options ask for out of its translation, and reports each stage as it starts.
func Generate(u *stage.Unit, module llvm.Module, surface *Surface, target *Target, progress func(string)) ([]byte, error) {
	g := &generator{unit: u, surface: surface, ctx: module.Context(), module: module, manifest: artifact.Manifest{
		Source: u.Options.Name, Arch: runtime.GOARCH, CPU: target.CPU, Features: target.Features,
	}}
	var ld *linker
	if u.Options.Emit == protocol.EmitProgram {
		ld = startLinker()
		defer ld.close()
	}
	progress("optimise")
	target.machine.Adopt(module)
	if err := g.prepare(); err != nil {
		return nil, err
	}
	if err := g.optimise(target); err != nil {
		return nil, err
	}
	g.keepFrames()
	if u.Options.Emit == protocol.EmitLLVM {
		return []byte(module.String() + "\n"), nil
	}

	progress("generate code")
	if u.Options.Emit == protocol.EmitAssembly {
		assembly, err := target.machine.Assembly(module)
		return append(assembly, offload.Assembly(u)...), err
	}
	object, err := target.machine.Object(module)
	if err != nil || !g.forEngine() {
		return object, err
	}

	progress("link")
	image, err := ld.link(object)
	if err != nil {
		return nil, err
	}
	if err := g.describeImage(image); err != nil {
		return nil, err
	}
	return artifact.Encode(image, &g.manifest)
}

// forEngine reports whether the output is a Program, or a view of one, rather than input for the system's linker.
func (g *generator) forEngine() bool {
	emit := g.unit.Options.Emit
	return emit != protocol.EmitObject && emit != protocol.EmitStandalone
}

func (g *generator) prepare() error {
	if err := g.settleSymbols(); err != nil {
		return err
	}
	images, err := offload.Finish(g.unit, g.module, &g.manifest)
	if err != nil {
		return err
	}
	g.settleNames()
	g.dispatchParallelCalls()
	if g.forEngine() {
		for i, image := range images {
			g.locate(image, &g.manifest.DeviceImages[i].Data)
		}
		g.manifest.Constructors = g.takeStructors("llvm.global_ctors")
		g.manifest.Destructors = g.takeStructors("llvm.global_dtors")
		g.manifest.SharesCode, g.manifest.PlainBuffers = g.sharesCode(), g.surface.plainBuffers
		g.addThunks()
	}
	g.keepFaults()
	return nil
}

func (g *generator) addThunks() {
	g.manifest.Functions, g.manifest.Hosts = g.surface.Functions, g.surface.hosts
	for i := range g.manifest.Functions {
		if f := &g.manifest.Functions[i]; f.Uncallable == "" {
			g.addEntry(f)
		}
	}
	for i := range g.manifest.Hosts {
		if h := &g.manifest.Hosts[i]; h.Uncallable == "" {
			g.addHostStub(h, i)
		}
	}
	g.addIdleStub()
}

// locate keeps a function or a global through optimisation, and has its place written to offset after the link.
func (g *generator) locate(v llvm.Value, offset *artifact.Offset) {
	v.SetLinkage(llvm.External)
	v.Hide()
	g.offsets = append(g.offsets, wantedOffset{v.Name(), offset})
}
