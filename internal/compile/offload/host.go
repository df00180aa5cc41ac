package offload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// A host lowers the gpu ops outside kernels to the calls of internal/run/device/device.h.
type host struct {
	unit    *stage.Unit
	plan    *plan
	kernels map[mlir.Attr]*kernel
	// helpers names the function that has been made from each text.
	helpers map[string]string
}

// A hostOp is an op with what its types said before tokens became pointers.
type hostOp struct {
	mlir.Op
	dependencies int
	async        bool
}

func lowerHost(u *stage.Unit, p *plan, kernels map[mlir.Attr]*kernel) error {
	isToken := func(v mlir.Value) bool { return v.Type().String() == tokenType }
	var ops []hostOp
	for _, op := range u.Module.Find(isGPU) {
		operands, count := op.Operands(), 0
		for count < len(operands) && isToken(operands[count]) {
			count++
		}
		if op.Is("gpu.launch_func") {
			count = len(op.OperandGroups()[0])
		}
		ops = append(ops, hostOp{op, count, slices.ContainsFunc(op.Results(), isToken)})
	}
	retype(u.Module)
	h := &host{unit: u, plan: p, kernels: kernels, helpers: map[string]string{}}
	for _, op := range ops {
		if err := h.lower(op); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) lower(op hostOp) error {
	operands := op.Operands()[op.dependencies:]
	var body string
	var err error
	switch op.Name() {
	case "gpu.wait":
		h.lowerWait(op)
		return nil
	case "gpu.barrier":
		// Between the loops over a block's threads it has nothing to do, since each of them waits for its own.
		if loop := op.Enclosing("scf.forall", "scf.parallel"); loop.IsNull() || !strings.Contains(loop.Attr("mapping").String(), "block") {
			return op.Errorf("'gpu.barrier' must stand in a kernel, or in a loop over blocks")
		}
		op.Erase()
		return nil
	case "gpu.printf":
		lowerPrintf(h.unit, op.Op)
		return nil
	case "gpu.set_default_device":
		op.Rewrite(h.prelude(op) + "%index = arith.extsi %in0 : i32 to i64\n" + h.call(op, "", "select", "%index: i64"))
		return nil
	case "gpu.host_register", "gpu.host_unregister":
		name := map[string]string{"gpu.host_register": "pin", "gpu.host_unregister": "unpin"}[op.Name()]
		if body, err = h.transfer(op, name, operands); err == nil {
			op.Rewrite(h.prelude(op) + body)
		}
		return err
	case "gpu.alloc":
		return h.lowerAlloc(op)
	case "gpu.dealloc":
		body = addressText(fmt.Sprint("%in", op.dependencies), operands[0].Type()) +
			h.call(op, "", "free", "%stream: !llvm.ptr", "%address: !llvm.ptr")
	case "gpu.memcpy":
		body, err = h.transfer(op, "copy", operands)
	case "gpu.memset":
		body, err = h.transfer(op, "fill", operands)
	case "gpu.launch_func":
		return h.lowerLaunch(op)
	default:
		return op.Errorf("'%s' is not supported in host code", op.Name())
	}
	if err == nil {
		op.Rewrite(h.prelude(op) + h.openStream(op) + body + h.closeStream(op))
	}
	return err
}

// prelude defines %device and %place, the first arguments of every call.
func (h *host) prelude(op hostOp) string {
	const name = enginePrefix + "device"
	h.unit.Define(name, op.Op, func() string { return "llvm.mlir.global external " + symbol(name) + "() : i8" })
	return fmt.Sprintf("%%device = llvm.mlir.addressof %s : !llvm.ptr\n%%place = %s\n", symbol(name),
		constantText(h.unit, op.Op, op.Location().Place().String()+"\x00"))
}

// constantText is an op that gives the address of a copy of data.
func constantText(u *stage.Unit, user mlir.Op, data string) string {
	name := u.FreshName("mlirjit.gpu.data")
	u.Define(name, user, func() string {
		return fmt.Sprintf("llvm.mlir.global private constant %s(%s) {alignment = 8 : i64}", symbol(name), mlir.Quote(data))
	})
	return "llvm.mlir.addressof " + symbol(name) + " : !llvm.ptr"
}

// call is the text of a call of the engine. Each argument is "%name: type", and a result is a pointer.
func (h *host) call(op hostOp, result, name string, args ...string) string {
	values, types := []string{"%device", "%place"}, []string{"!llvm.ptr", "!llvm.ptr"}
	for _, arg := range args {
		value, t, _ := strings.Cut(arg, ": ")
		values, types = append(values, value), append(types, t)
	}
	signature := "(" + strings.Join(types, ", ") + ") -> ()"
	if result != "" {
		result, signature = result+" = ", strings.TrimSuffix(signature, "()")+"!llvm.ptr"
	}
	name = enginePrefix + name
	h.unit.Define(name, op.Op, func() string { return "llvm.func " + symbol(name) + signature })
	return fmt.Sprintf("%sllvm.call %s(%s) : %s\n", result, symbol(name), strings.Join(values, ", "), signature)
}

// openStream defines %stream, whose next work comes after all of op's dependencies.
func (h *host) openStream(op hostOp) string {
	if op.dependencies == 0 {
		return h.call(op, "%stream", "stream")
	}
	text := "%stream = llvm.bitcast %in0 : !llvm.ptr to !llvm.ptr\n"
	for i := 1; i < op.dependencies; i++ {
		text += h.call(op, "", "join", "%stream: !llvm.ptr", fmt.Sprintf("%%in%d: !llvm.ptr", i))
	}
	return text
}

// closeStream returns the stream as the token of an async op, and waits for it after any other.
func (h *host) closeStream(op hostOp) string {
	if op.async {
		return "return %stream : !llvm.ptr"
	}
	return h.call(op, "", "wait", "%stream: !llvm.ptr")
}

func (h *host) lowerWait(op hostOp) {
	if op.async || op.dependencies > 0 {
		op.Rewrite(h.prelude(op) + h.openStream(op) + h.closeStream(op))
		return
	}
	op.Rewrite(h.prelude(op) + "%stream = llvm.mlir.zero : !llvm.ptr\n" + h.closeStream(op))
}

func (h *host) lowerAlloc(op hostOp) error {
	t := op.Result(0).Type()
	if !t.HasIdentityLayout() || sizeOf(t.Elem()) == 0 {
		return op.Errorf("'gpu.alloc' needs the identity layout and elements of a known size, and has %s", t)
	}
	// The size saturates, so that one which is negative or too large fails and does not wrap.
	text := h.prelude(op) + fmt.Sprintf("%%size0 = arith.constant %d : i128\n%%most = arith.constant 0x7fffffffffffffff : i128\n", sizeOf(t.Elem()))
	var sizes []string
	for i, size := range t.Shape() {
		extent := fmt.Sprintf("arith.constant %d : i64", size)
		if size == mlir.Dynamic {
			sizes = append(sizes, fmt.Sprint("%in", op.dependencies+len(sizes)))
			extent = "arith.index_cast " + sizes[len(sizes)-1] + " : index to i64"
		}
		text += fmt.Sprintf(`%%extent%[1]d = %[3]s
			%%wide%[1]d = arith.extui %%extent%[1]d : i64 to i128
			%%product%[1]d = arith.muli %%size%[1]d, %%wide%[1]d : i128
			%%size%[2]d = arith.minui %%product%[1]d, %%most : i128
			`, i, i+1, extent)
	}
	managed := 0
	if op.HasAttr("hostShared") {
		managed = 1
	}
	text += fmt.Sprintf("%%bytes = arith.trunci %%size%d : i128 to i64\n%%managed = arith.constant %d : i64\n", len(t.Shape()), managed) +
		h.call(op, "%pointer", "alloc", "%bytes: i64", "%managed: i64") + viewText(t, strings.Join(sizes, ", "))
	switch {
	case op.async:
		text += h.openStream(op) + fmt.Sprintf("return %%view, %%stream : %s, !llvm.ptr", t)
	case op.dependencies > 0:
		text += h.openStream(op) + h.closeStream(op)
		fallthrough
	default:
		text += "return %view : " + t.String()
	}
	op.Rewrite(text)
	return nil
}

// addressText defines %address, where a buffer's memory starts.
func addressText(buffer string, t mlir.Type) string {
	return fmt.Sprintf(`%%aligned = memref.extract_aligned_pointer_as_index %s : %s -> index
		%%integer = arith.index_cast %%aligned : index to i64
		%%address = llvm.inttoptr %%integer : i64 to !llvm.ptr
		`, buffer, t)
}

// transfer calls a function of the engine that takes the descriptors of buffers, and perhaps one value. These go on the
// stack, so the call stands in a function of its own and not in the caller's loop.
func (h *host) transfer(op hostOp, name string, operands []mlir.Value) (string, error) {
	const unranked = "!llvm.struct<(i64, ptr)>"
	types := mlir.TypesOf(operands)
	elem := types[0].Elem()
	if sizeOf(elem) == 0 {
		return "", op.Errorf("'%s' needs elements of a known size, and has %s", op.Name(), elem)
	}
	body := fmt.Sprintf("%%element = arith.constant %d : i64\n", sizeOf(elem))
	args := []string{"%element: i64", "%rank0: i64"}
	for i, t := range types {
		if !t.IsMemRef() {
			body += fmt.Sprintf("%%cell = memref.alloca() : memref<%[1]s>\nmemref.store %%a%[2]d, %%cell[] : memref<%[1]s>\n", t, i) +
				addressText("%cell", op.Context().Type("memref<"+t.String()+">"))
			args = append(args, "%address: !llvm.ptr")
			continue
		}
		buffer := fmt.Sprint("%a", i)
		if t.IsRanked() {
			body += fmt.Sprintf("%%any%d = memref.cast %s : %s to memref<*x%s>\n", i, buffer, t, elem)
			buffer = fmt.Sprint("%any", i)
		}
		body += fmt.Sprintf(`%%pair%[1]d = builtin.unrealized_conversion_cast %[2]s : memref<*x%[3]s> to %[4]s
			%%rank%[1]d = llvm.extractvalue %%pair%[1]d[0] : %[4]s
			%%descriptor%[1]d = llvm.extractvalue %%pair%[1]d[1] : %[4]s
			`, i, buffer, elem, unranked)
		args = append(args, fmt.Sprintf("%%descriptor%d: !llvm.ptr", i))
	}
	leading := []string{"%device", "%place"}
	if name == "copy" || name == "fill" {
		leading, args = append(leading, "%stream"), append([]string{"%stream: !llvm.ptr"}, args...)
	}
	text := fmt.Sprintf("(%s: !llvm.ptr, %s) {\n%s%s return }", strings.Join(leading, ": !llvm.ptr, "),
		mlir.Params("%a", types), body, h.call(op, "", name, args...))
	if h.helpers[text] == "" {
		h.helpers[text] = h.unit.FreshName("mlirjit.gpu." + name)
		h.unit.Define(h.helpers[text], op.Op, func() string { return "func.func private " + symbol(h.helpers[text]) + text })
	}
	signature := strings.Repeat("!llvm.ptr, ", len(leading)) + mlir.TypeList(types)
	for i := range operands {
		leading = append(leading, fmt.Sprint("%in", op.dependencies+i))
	}
	return fmt.Sprintf("func.call %s(%s) : (%s) -> ()\n", symbol(h.helpers[text]), strings.Join(leading, ", "), signature), nil
}

// A stub's parameters are the device, the place, the stream and the seven sizes of a gpu_shape, and then the kernel's.
const (
	stubPointers = 3
	stubSizes    = 7
)

// lowerLaunch calls the kernel's stub. The conversion to LLVM flattens the stub's parameters just as it does the
// kernel's, and Finish then defines the stub.
func (h *host) lowerLaunch(op hostOp) error {
	groups := op.OperandGroups()
	sizes, cluster, shared, args, queue := slices.Concat(groups[1:7]...), groups[7], groups[10], groups[11], groups[12]
	k := h.kernels[op.Attr("kernel")]
	switch {
	case k == nil:
		return op.Errorf("the kernel %s is not in a gpu.module of the top module", op.Attr("kernel"))
	case len(cluster) > 0:
		return op.Errorf("clusters are not supported")
	case len(queue) > 0 && queue[0].Type().String() != "!llvm.ptr":
		return op.Errorf("a launch's stream must be a token or an !llvm.ptr")
	}
	sizes = append(sizes, shared...)
	if err := h.plan.limits().checkLaunch(op.Op, sizes); err != nil {
		return err
	}

	text := h.prelude(op)
	if len(shared) == 0 {
		text += "%size6 = arith.constant 0 : i64\n"
	}
	for i, size := range sizes {
		cast := map[string]string{"index": "index_cast", "i32": "extsi", "i64": "bitcast"}[size.Type().String()]
		text += fmt.Sprintf("%%size%d = arith.%s %%in%d : %s to i64\n", i, cast, op.dependencies+i, size.Type())
	}
	values := "%device, %place, %stream, " + mlir.Names("%size", stubSizes)
	types := strings.Repeat("!llvm.ptr, ", stubPointers) + strings.Repeat("i64, ", stubSizes-1) + "i64"
	for i, arg := range args {
		values, types = values+fmt.Sprint(", %in", op.dependencies+len(sizes)+i), types+", "+arg.Type().String()
	}
	if err := h.declareStub(op, k, types, mlir.TypesOf(args)); err != nil {
		return err
	}
	call := fmt.Sprintf("func.call %s(%s) : (%s) -> ()\n", symbol(k.Stub), values, types)

	if len(queue) == 0 {
		op.Rewrite(text + h.openStream(op) + call + h.closeStream(op))
		return nil
	}
	// A launch on a stream that the program names does not wait.
	text += fmt.Sprintf("%%stream = llvm.bitcast %%in%d : !llvm.ptr to !llvm.ptr\n", len(op.Operands())-1)
	for i := range op.dependencies {
		text += h.call(op, "", "join", "%stream: !llvm.ptr", fmt.Sprintf("%%in%d: !llvm.ptr", i))
	}
	op.Rewrite(text + call + "return %stream : !llvm.ptr")
	return nil
}

func (h *host) declareStub(op hostOp, k *kernel, types string, args []mlir.Type) error {
	if k.Stub != "" {
		return nil
	}
	param := int64(0)
	for _, t := range args {
		switch rank := int64(len(t.Shape())); {
		case h.plan.Device == "cuda" && t.IsInteger() && !slices.Contains([]int{1, 8, 16, 32, 64, 128}, t.Bits()):
			return op.Errorf("PTX has no parameter of type %s; extend it before the launch", t)
		case !t.IsMemRef() || !onGPU(h.unit):
			param++
		case !t.IsRanked():
			return op.Errorf("a GPU cannot take %s, whose sizes stay in the host's memory; cast it to its rank", t)
		default:
			k.Buffers = append(k.Buffers, param, rank, sizeOf(t.Elem()))
			param += 3 + 2*rank
		}
	}
	k.Stub = h.unit.FreshName("mlirjit.launch." + k.Name)
	stub := h.unit.Define(k.Stub, op.Op, func() string { return fmt.Sprintf("func.func private %s(%s)", symbol(k.Stub), types) })
	if k.Function != "" {
		// Nothing else names the kernel's function yet, and a symbol that nothing names is dropped.
		stub.SetAttr("mlirjit.kernel", op.Context().Attr(symbol(k.Function)))
	}
	return nil
}
