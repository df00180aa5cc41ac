package main

import (
	"fmt"
	"strings"
)

// options is a parsed command line.
type options struct {
	input      string
	entry      string
	resultType string
	optLevels  [4]bool
	libraries  []string

	dumpObject bool
	objectFile string

	arch              string
	features          []string
	noImplicitModule  bool
	linkNestedModules bool
	llvmArgs          []string

	hostSupportsJIT bool
	// info is help or version, when one of those ended the parse.
	info string
}

// The values of options.info.
const (
	infoHelp    = "help"
	infoVersion = "version"
)

// optLevel is the lowest level given, whatever the order.
func (o *options) optLevel() int {
	for level, given := range o.optLevels {
		if given {
			return level
		}
	}
	return 0
}

// A flag is one of the runner's own options. Its target says how it is parsed: *bool, *string, *[]string for a comma
// list, or the string that it stores in options.info.
type flag struct {
	name   string
	target any
}

func (o *options) flags() []flag {
	return []flag{
		{"e", &o.entry},
		{"entry-point-result", &o.resultType},
		{"O0", &o.optLevels[0]},
		{"O1", &o.optLevels[1]},
		{"O2", &o.optLevels[2]},
		{"O3", &o.optLevels[3]},
		{"shared-libs", &o.libraries},
		{"dump-object-file", &o.dumpObject},
		{"object-filename", &o.objectFile},
		{"march", &o.arch},
		{"mattr", &o.features},
		{"no-implicit-module", &o.noImplicitModule},
		{"link-nested-modules", &o.linkNestedModules},
		{"host-supports-jit", &o.hostSupportsJIT},
		{"h", infoHelp},
		{"help", infoHelp},
		{"help-hidden", infoHelp},
		{"help-list", infoHelp},
		{"help-list-hidden", infoHelp},
		{"version", infoVersion},
	}
}

// How LLVM's complaints start or end.
const (
	unknownOption = "Unknown command line argument"
	needsValue    = "requires a value!"
)

// A parser reads a command line by the rules of LLVM's option library, which differ from both Go's and GNU's. Like that
// library it goes on after a mistake, so as to report them all.
type parser struct {
	// program is the name that starts a complaint, and path the one that the user is told to ask for help.
	program, path string
	// askLLVM returns LLVM's complaint about one of its own options, without a program's name; nothing if it has none.
	askLLVM func(args ...string) string

	options
	rest       []string
	complaints []string
}

func (p *parser) parse(args []string) {
	p.options = options{input: "-", entry: "main", resultType: "f32"}
	var inputs []string
	for p.rest = args; len(p.rest) > 0 && p.info == ""; {
		switch arg := p.take(); {
		case arg == "--":
			inputs, p.rest = append(inputs, p.rest...), nil
		case len(arg) < 2 || arg[0] != '-':
			inputs = append(inputs, arg)
		default:
			p.option(arg)
		}
	}
	if len(inputs) > 0 {
		p.input = inputs[0]
	}
	if len(inputs) > 1 && p.info == "" {
		p.complain("Too many positional arguments specified!\n"+
			"Can specify at most 1 positional arguments: See: %s --help", p.path)
	}
}

func (p *parser) take() string {
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg
}

func (p *parser) complain(format string, args ...any) {
	p.complaints = append(p.complaints, p.program+": "+fmt.Sprintf(format, args...))
}

func (p *parser) refuse(name, reason string) {
	p.complain("for the %s option: %s", withDashes(name), reason)
}

func (p *parser) option(arg string) {
	name, value, hasValue := splitOption(arg)
	for _, f := range p.flags() {
		if f.name == name {
			p.set(f, value, hasValue)
			return
		}
	}
	p.llvmOption(arg)
}

func (p *parser) set(f flag, value string, hasValue bool) {
	switch f.target.(type) {
	case *string, *[]string:
		if !hasValue && len(p.rest) == 0 {
			p.refuse(f.name, needsValue)
			return
		}
		if !hasValue {
			value = p.take()
		}
	}
	switch target := f.target.(type) {
	case *string:
		*target = value
	case *[]string:
		for item := range strings.SplitSeq(value, ",") {
			if item != "" {
				*target = append(*target, item)
			}
		}
	case *bool:
		switch value {
		case "", "1", "true", "True", "TRUE":
			*target = true
		case "0", "false", "False", "FALSE":
			*target = false
		default:
			p.refuse(f.name, "'"+value+"' is invalid value for boolean argument! Try 0 or 1")
		}
	case string:
		if hasValue {
			p.refuse(f.name, "does not allow a value! '"+value+"' specified.")
			return
		}
		p.info = target
	}
}

// llvmOption handles an option that is not the runner's. Only LLVM knows whether it exists, and whether the next
// argument is its value or the input.
func (p *parser) llvmOption(arg string) {
	args := []string{arg}
	complaint := p.askLLVM(args...)
	if strings.HasSuffix(complaint, needsValue) && len(p.rest) > 0 {
		args = append(args, p.take())
		complaint = p.askLLVM(args...)
	}
	switch {
	case complaint == "":
		p.llvmArgs = append(p.llvmArgs, args...)
	case strings.HasPrefix(complaint, unknownOption):
		p.unknown(arg, complaint)
	default:
		p.complain("%s", complaint)
	}
}

// unknown reports an option that nobody has, with the nearer of LLVM's suggestion and the runner's own options.
func (p *parser) unknown(arg, llvmComplaint string) {
	name, value, _ := splitOption(arg)
	if strings.HasPrefix(name, "e") {
		p.refuse("e", "may not occur within a group!")
	}
	p.complain("%s '%s'.  Try: '%s --help'", unknownOption, arg, p.path)

	var candidates []string
	for _, f := range p.flags() {
		candidates = append(candidates, f.name)
	}
	if _, suggestion, found := strings.Cut(llvmComplaint, "Did you mean '"); found {
		suggestion, _, _ = splitOption(strings.TrimSuffix(suggestion, "'?"))
		candidates = append(candidates, suggestion)
	}
	suggestion := nearest(name, candidates)
	if value != "" {
		suggestion += "=" + value
	}
	p.complain("Did you mean '%s'?", withDashes(suggestion))
}

// splitOption takes apart -name, --name, -name=value or --name=value.
func splitOption(arg string) (name, value string, hasValue bool) {
	return strings.Cut(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-"), "=")
}

func withDashes(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
