package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

var sampleRequest = Request{
	Version: Version,
	Options: Options{Name: "a \"b\".mlir", OptLevel: 3, Runner: &Runner{LLVMArgs: []string{"-x"}}},
	Limits:  Limits{Time: time.Minute},
}

func encode[M Request | Reply](t testing.TB, message M, payload []byte) []byte {
	var wire bytes.Buffer
	if err := Write(&wire, message, payload); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	payloads := [][]byte{{}, []byte("x"), bytes.Repeat([]byte("0123456789"), firstRead/4)}
	var wire bytes.Buffer
	for _, payload := range payloads {
		wire.Write(encode(t, sampleRequest, payload))
	}
	r := iotest.HalfReader(&wire)
	for i, want := range payloads {
		request, payload, err := Read[Request](r)
		if err != nil || !reflect.DeepEqual(request, sampleRequest) || !bytes.Equal(payload, want) {
			t.Fatalf("message %d: got %+v with %d bytes, %v", i, request, len(payload), err)
		}
	}
	if _, _, err := Read[Request](r); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestAMessageCutShortIsNoCleanEnd(t *testing.T) {
	wire := encode(t, sampleRequest, []byte("source"))
	for size := 1; size < len(wire); size++ {
		if _, _, err := Read[Request](bytes.NewReader(wire[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("after %d bytes: got %v", size, err)
		}
	}
}

func TestAnotherProgramsOutputIsGarbled(t *testing.T) {
	if _, _, err := Read[Reply](strings.NewReader("usage: something else entirely")); !errors.Is(err, ErrGarbled) {
		t.Errorf("got %v", err)
	}
}

func falseLength() []byte {
	return binary.LittleEndian.AppendUint64([]byte(magic+"\x02\x00\x00\x00"), maxPayloadSize)
}

func TestAFalseLengthCostsLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := Read[Reply](bytes.NewReader(falseLength()))
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; err == nil || spent > 4*firstRead {
		t.Errorf("got %v, for %d bytes of memory", err, spent)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, sampleRequest, []byte("func.func @main() { return }")))
	f.Add(encode(f, Reply{Stage: "parse"}, nil))
	f.Add(encode(f, Reply{Done: true, Failed: PhaseParse, Diagnostics: []Diagnostic{{Severity: Error, Message: "no", Line: 1}}}, nil))
	f.Add(falseLength())
	f.Fuzz(func(t *testing.T, wire []byte) {
		readTwice[Request](t, wire)
		readTwice[Reply](t, wire)
	})
}

// readTwice checks that whatever can be read can be sent on unchanged.
func readTwice[M Request | Reply](t *testing.T, wire []byte) {
	message, payload, err := Read[M](bytes.NewReader(wire))
	if err != nil {
		return
	}
	first := encode(t, message, payload)
	message, payload, err = Read[M](bytes.NewReader(first))
	if err != nil || !bytes.Equal(encode(t, message, payload), first) {
		t.Errorf("%q changed on its second trip: %v", first, err)
	}
}
