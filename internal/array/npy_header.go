package array

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// maxHeaderSize is far above what an array of numbers needs.
const maxHeaderSize = 1 << 20

// readHeader also returns the number of bytes that it read. It takes the header's text itself, because npyio allocates
// whatever length a file claims, and knows no version 3, which differs from 2 only in allowing UTF-8.
func readHeader(r io.Reader) (header npy.Header, size int64, err error) {
	var start [12]byte
	if err := readFull(r, start[:8]); err != nil {
		return header, 0, err
	}
	switch major := start[6]; {
	case bytes.HasPrefix(start[:], []byte("PK")):
		return header, 0, errors.New("it is a .npz archive; write each array to a file of its own with numpy.save")
	case !bytes.HasPrefix(start[:], npy.Magic[:]):
		return header, 0, errors.New("it is not a .npy file")
	case major == 1:
		size = 10
	case major == 2 || major == 3:
		size = 12
	default:
		return header, 0, fmt.Errorf("it has .npy version %d, and only 1 to 3 are known", major)
	}
	if err := readFull(r, start[8:size]); err != nil {
		return header, 0, err
	}
	length := little.Uint32(start[8:])
	if length > maxHeaderSize {
		return header, 0, fmt.Errorf("its header claims to be %d bytes long", length)
	}
	text := make([]byte, length)
	if err := readFull(r, text); err != nil {
		return header, 0, err
	}
	header, ok := parseHeader(string(text))
	if !ok {
		return header, 0, fmt.Errorf("its header is malformed: %.100q", bytes.TrimSpace(text))
	}
	return header, size + int64(length), nil
}

// parseHeader shows npyio a header as numpy.save spells it. Other writers differ in order, spaces, quotes and commas, and
// npyio counts on all of those: it panics, or reads "(2, 3)}" as a vector of 2.
func parseHeader(text string) (header npy.Header, ok bool) {
	dictionary := strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	value := func(key string) string {
		_, rest, _ := strings.Cut(dictionary, "'"+key+"':")
		rest, _, _ = strings.Cut(rest, ",'")
		return strings.TrimRight(rest, ",}")
	}
	shape := strings.ReplaceAll(value("shape"), "L", "") // Python 2's long integers
	if !strings.HasSuffix(dictionary, "}") || !strings.HasPrefix(shape, "(") || !strings.HasSuffix(shape, ")") {
		return header, false
	}
	defer func() { ok = recover() == nil && ok }()
	text = fmt.Sprintf(headerFormat+"\n", value("descr"), value("fortran_order"), shape)
	start := little.AppendUint32(append(npy.Magic[:], 2, 0), uint32(len(text)))
	reader, err := npy.NewReader(bytes.NewReader(append(start, text...)))
	if err != nil {
		return header, false
	}
	return reader.Header, true
}

const headerFormat = "{'descr': %s, 'fortran_order': %s, 'shape': %s, }"
