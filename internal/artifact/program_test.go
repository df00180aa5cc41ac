package artifact

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"testing"
)

var f32 = Scalar{Float, 32}

func sampleManifest() Manifest {
	matrix := Type{Kind: MemRef, Elem: f32, Shape: []int64{Dynamic, 4}, Layout: &Layout{Strides: []int64{Dynamic, 1}, Offset: Dynamic}}
	return Manifest{
		Source: "naïve, \"quoted\".mlir", Arch: "amd64", CPU: "x86-64", Features: []string{"sse2"},
		Functions:   []Function{{Name: "f", Signature: Signature{Params: []Type{matrix}}, Entry: 0x1000}},
		Imports:     []Import{{Name: "malloc", Slots: []Slot{{At: 0x2000, Addend: -8}}}},
		Destructors: []Structor{{Name: "bye", Priority: 65535, Code: 0x1100}},
	}
}

func sampleFile(t testing.TB) []byte {
	manifest := sampleManifest()
	file, err := Encode([]byte(elfMagic+"code"), &manifest)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// reseal makes the checksum of an edited file right again.
func reseal(file []byte) []byte {
	if at := len(file) - len(footerMagic) - 4; at >= 0 {
		binary.LittleEndian.PutUint32(file[at:], crc32.ChecksumIEEE(file[:at]))
	}
	return file
}

func TestDecodeReturnsWhatWasEncoded(t *testing.T) {
	file := sampleFile(t)
	program, err := Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(program.Manifest, sampleManifest()) || !bytes.Equal(program.Bytes, file) {
		t.Errorf("got %+v", program.Manifest)
	}
	if program.Function("f") == nil || program.Function("g") != nil {
		t.Error("Function does not find f alone")
	}
}

func TestDecodeRefusesEveryFlippedBitAndEveryCut(t *testing.T) {
	file := sampleFile(t)
	refused := func(file []byte) bool {
		_, err := Decode(file)
		return errors.Is(err, ErrDamaged) || errors.Is(err, ErrNotProgram)
	}
	for i := range file {
		if !refused(file[:i]) {
			t.Fatalf("the first %d bytes were accepted", i)
		}
		for bit := range 8 {
			file[i] ^= 1 << bit
			if !refused(file) {
				t.Fatalf("bit %d of byte %d went unnoticed", bit, i)
			}
			file[i] ^= 1 << bit
		}
	}
}

func TestDecodeNamesALaterVersion(t *testing.T) {
	file := sampleFile(t)
	file[len(file)-footerSize+8] = Version + 1
	if _, err := Decode(reseal(file)); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sampleFile(f))
	f.Add([]byte(elfMagic + "{}\x02\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00....." + footerMagic))
	f.Add([]byte(elfMagic + "\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00\x00...." + footerMagic))
	f.Add([]byte("func.func @main()"))
	f.Fuzz(func(t *testing.T, file []byte) {
		// No mutation would get past the checksum by itself.
		program, err := Decode(reseal(bytes.Clone(file)))
		if err != nil {
			return
		}
		for _, fn := range program.Functions {
			if !strings.Contains(fmt.Sprint(fn.Signature), " -> ") {
				t.Errorf("%s has no signature", fn.Name)
			}
		}
		again, err := Encode([]byte(elfMagic), &program.Manifest)
		if err == nil {
			_, err = Decode(again)
		}
		if err != nil {
			t.Errorf("a manifest that was read cannot be written and read again: %v", err)
		}
	})
}
