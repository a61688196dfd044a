package pgwire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

const (
	headerSize = 5
	// bufferSize is the longest message that is decoded where it was read.
	bufferSize = 16 << 10
	// keptBodySize is the largest body that a connection keeps between messages, for those of a COPY.
	keptBodySize = 128 << 10
)

var errNoRoom = sqlerr.New(sqlerr.OutOfMemory, "out of memory for a long message").
	WithDetail("Other clients are sending long messages too.").WithHint("Try again, or send less at once.")

// decoder cuts a client's bytes into messages. Unlike pgproto3's, it takes memory only
// as the bytes come, and from a budget that all connections share.
type decoder struct {
	in *bufio.Reader
	// limit bounds a body.
	limit  int
	memory *state.Account

	// The message under way, which outlasts an interrupted read. left is what is still to come of its body.
	begun bool
	kind  byte
	left  int
	body  []byte
	// dropped is true if there was no room for the body.
	dropped bool
}

// next returns the next message's type and body, which is borrowed. If there was no room
// for the body, the error is errNoRoom, and the message has been passed over.
func (d *decoder) next() (kind byte, body []byte, err error) {
	if !d.begun {
		d.release()
		header, err := d.in.Peek(headerSize)
		if err != nil {
			return 0, nil, err
		}
		length := int64(binary.BigEndian.Uint32(header[1:])) - 4
		switch {
		case length < 0:
			return 0, nil, violation("invalid message length")
		case length > int64(d.limit):
			return 0, nil, sqlerr.New(sqlerr.LimitExceeded, "a message of %d bytes is over the limit of %d", length, d.limit)
		}
		d.begun, d.kind, d.left, d.dropped = true, header[0], int(length), false
		_, _ = d.in.Discard(headerSize) // They are in the buffer.
	}
	if len(d.body) == 0 && !d.dropped && d.left <= bufferSize {
		if body, err = d.in.Peek(d.left); err != nil {
			return 0, nil, err
		}
		_, _ = d.in.Discard(d.left)
		d.begun = false
		return d.kind, body, nil
	}
	for d.left > 0 {
		n, err := d.readMore()
		if d.left -= n; err != nil {
			return 0, nil, err
		}
	}
	if d.begun = false; d.dropped {
		return d.kind, nil, errNoRoom
	}
	return d.kind, d.body, nil
}

func (d *decoder) readMore() (int, error) {
	if had := len(d.body); had == cap(d.body) && !d.dropped {
		size := min(max(2*had, bufferSize), had+d.left)
		if d.dropped = !d.memory.TryAdd(int64(size - had)); d.dropped {
			d.free()
		} else {
			d.body = append(make([]byte, 0, size), d.body...)
		}
	}
	if d.dropped {
		return d.in.Discard(d.left)
	}
	had := len(d.body)
	n, err := d.in.Read(d.body[had:min(cap(d.body), had+d.left)])
	d.body = d.body[:had+n]
	return n, err
}

// closesNext reports whether the next message, Flush and Sync aside, closes a portal. It consumes nothing.
func (d *decoder) closesNext(portal string) bool {
	closing, _ := (&pgproto3.Close{ObjectType: 'P', Name: portal}).Encode(nil) // No name that came in a message is too long for one.
	for at := 0; ; at += headerSize {
		ahead, err := d.in.Peek(at + len(closing))
		if err != nil || ahead[at] != 'H' && ahead[at] != 'S' {
			return bytes.HasSuffix(ahead, closing) && err == nil
		}
	}
}

// release gives up the last message.
func (d *decoder) release() {
	if d.body = d.body[:0]; cap(d.body) > keptBodySize {
		d.free()
	}
}

func (d *decoder) free() {
	d.body = nil
	d.memory.Clear()
}

func newDecoder(in io.Reader, budget *state.Budget) decoder {
	return decoder{in: bufio.NewReaderSize(in, bufferSize), limit: maxLoginMessage, memory: budget.Open()}
}

// blankMessage returns a message of a type that may follow login, or nil.
func blankMessage(kind byte) pgproto3.FrontendMessage {
	switch kind {
	case 'B':
		return new(pgproto3.Bind)
	case 'C':
		return new(pgproto3.Close)
	case 'D':
		return new(pgproto3.Describe)
	case 'E':
		return new(pgproto3.Execute)
	case 'F':
		return new(pgproto3.FunctionCall)
	case 'H':
		return new(pgproto3.Flush)
	case 'P':
		return new(pgproto3.Parse)
	case 'Q':
		return new(pgproto3.Query)
	case 'S':
		return new(pgproto3.Sync)
	case 'X':
		return new(pgproto3.Terminate)
	case 'c':
		return new(pgproto3.CopyDone)
	case 'd':
		return new(pgproto3.CopyData)
	case 'f':
		return new(pgproto3.CopyFail)
	}
	return nil
}
