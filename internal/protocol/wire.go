package protocol

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// On the wire a message is a magic number, the lengths of its two parts, its JSON and its payload.
const (
	magic      = "MJIT"
	headerSize = len(magic) + 4 + 8

	maxJSONSize    = 256 << 20
	maxPayloadSize = 64 << 30
	// firstRead keeps a false length from costing memory: a buffer grows past it only as bytes arrive.
	firstRead = 1 << 20
)

// ErrGarbled means that the other side does not speak this protocol.
var ErrGarbled = errors.New("not a message of mlirjit's protocol")

// Write sends one message.
func Write[M Request | Reply](w io.Writer, message M, payload []byte) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	head := binary.LittleEndian.AppendUint32([]byte(magic), uint32(len(text)))
	head = binary.LittleEndian.AppendUint64(head, uint64(len(payload)))
	if _, err := w.Write(append(head, text...)); err != nil || len(payload) == 0 {
		return err
	}
	_, err = w.Write(payload)
	return err
}

// Read receives one message. It returns io.EOF only if r ends between messages.
func Read[M Request | Reply](r io.Reader) (message M, payload []byte, err error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return message, nil, err
	}
	jsonSize := uint64(binary.LittleEndian.Uint32(head[len(magic):]))
	payloadSize := binary.LittleEndian.Uint64(head[len(magic)+4:])
	if string(head[:len(magic)]) != magic || jsonSize > maxJSONSize || payloadSize > maxPayloadSize {
		return message, nil, ErrGarbled
	}
	body, err := readExactly(r, int(jsonSize+payloadSize))
	if err != nil {
		return message, nil, err
	}
	if err := json.Unmarshal(body[:jsonSize], &message); err != nil {
		return message, nil, fmt.Errorf("%w: %w", ErrGarbled, err)
	}
	return message, body[jsonSize:], nil
}

func readExactly(r io.Reader, size int) ([]byte, error) {
	var body []byte
	for len(body) < size {
		grown := make([]byte, min(size, max(firstRead, 16*len(body))))
		have := copy(grown, body)
		if _, err := io.ReadFull(r, grown[have:]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		body = grown
	}
	return body, nil
}
