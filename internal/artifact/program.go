// Package artifact is the Program format and the calling convention: what the compile half and the run half agree on.
//
// A Program is an ELF shared object, then its manifest as JSON, then a footer of little-endian fields:
//
//	8 bytes  length of the manifest
//	4 bytes  format version
//	4 bytes  CRC-32 (IEEE) of every byte before this field
//	8 bytes  "MLIRJIT\x00"
//
// ELF tools ignore what follows an object, so they read a Program as it is.
package artifact

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// Version is the format that Encode writes.
const Version = 1

const (
	elfMagic    = "\x7fELF"
	footerMagic = "MLIRJIT\x00"
	footerSize  = 24
)

// Errors of Decode.
var (
	ErrNotProgram = errors.New("not an mlirjit Program")
	ErrDamaged    = errors.New("the Program is damaged")
)

// Program is a compiled module. It is immutable.
type Program struct {
	Manifest
	// Bytes is the whole file, which is also the image to map.
	Bytes []byte
	// Path names a file that held Bytes when they were read or written, if there is one.
	Path string
}

// Encode appends the manifest and the footer to image, an ELF shared object.
func Encode(image []byte, manifest *Manifest) ([]byte, error) {
	text, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	file := append(image, text...)
	file = binary.LittleEndian.AppendUint64(file, uint64(len(text)))
	file = binary.LittleEndian.AppendUint32(file, Version)
	file = binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
	return append(file, footerMagic...), nil
}

// IsImage reports whether file starts as a Program does, which no MLIR source can.
func IsImage(file []byte) bool { return bytes.HasPrefix(file, []byte(elfMagic)) }

// Decode checks file and reads its manifest. The Program keeps file.
func Decode(file []byte) (*Program, error) {
	if !IsImage(file) {
		return nil, ErrNotProgram
	}
	if len(file) < len(elfMagic)+footerSize || !bytes.HasSuffix(file, []byte(footerMagic)) {
		return nil, fmt.Errorf("%w: it is an ELF file with no manifest; was it cut short or stripped?", ErrNotProgram)
	}
	end := len(file) - footerSize
	footer := file[end:]
	if crc32.ChecksumIEEE(file[:end+12]) != binary.LittleEndian.Uint32(footer[12:]) {
		return nil, fmt.Errorf("%w: its checksum is wrong", ErrDamaged)
	}
	if version := binary.LittleEndian.Uint32(footer[8:]); version != Version {
		return nil, fmt.Errorf("the Program has format version %d, and this mlirjit reads up to %d", version, Version)
	}
	length := binary.LittleEndian.Uint64(footer)
	if length > uint64(end) {
		return nil, fmt.Errorf("%w: its manifest is longer than the file", ErrDamaged)
	}
	program := &Program{Bytes: file}
	if err := json.Unmarshal(file[end-int(length):end], &program.Manifest); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return program, nil
}
