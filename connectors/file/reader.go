package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/types"
)

const maxOpenFiles = 16

// reader reads any number of files with a few descriptors and buffers.
type reader struct {
	source  *source
	base    string
	options connectors.ReadOptions
	types   []types.Type
	// follower is nil unless the files are followed.
	follower *follower

	inputs map[string]*input
	// opened lists the inputs that may hold a descriptor, least recently read first.
	opened []*input

	piece   *piece
	decoder decoder
	// ahead is set while one input is read on several goroutines, which use the spare pieces.
	ahead *ahead
	spare []*piece

	// told holds the subjects of the notices so far, none of which is repeated for another file.
	told map[string]bool
}

func (s *source) newReader(options connectors.ReadOptions) *reader {
	r := &reader{source: s, base: s.base(), options: options, inputs: map[string]*input{}, told: map[string]bool{}}
	for _, at := range options.Columns {
		r.types = append(r.types, s.columns[at].Type)
	}
	r.piece = r.newPiece()
	return r
}

func (s *source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	return s.newReader(options), nil
}

func (r *reader) Assign(partition string, from connectors.Position) error {
	if previous := r.inputs[partition]; previous != nil {
		r.release(previous)
	}
	in := &input{reader: r, name: partition, path: filepath.Join(r.base, partition), at: from, offset: from.File.Text, lineBytes: firstLineBytes}
	if r.follower != nil {
		in.followed = &followed{file: r.follower.find(partition)}
	} else {
		in.offset = cmp.Or(in.offset, from.Offset)
	}
	in.whole, r.inputs[partition] = in.offset == 0, in
	return nil
}

func (r *reader) Close() {
	for len(r.opened) > 0 {
		r.release(r.opened[0])
	}
}

func (r *reader) isAhead(in *input) bool { return r.ahead != nil && r.ahead.in == in }

func (r *reader) stopAhead() {
	r.ahead.stop()
	r.ahead = nil
}

func (r *reader) release(in *input) {
	if r.isAhead(in) {
		r.stopAhead()
	}
	in.close()
	r.opened = slices.DeleteFunc(r.opened, func(other *input) bool { return other == in })
}

// admit makes room for an input's descriptor.
func (r *reader) admit(in *input) {
	r.opened = slices.DeleteFunc(r.opened, func(other *input) bool { return other == in })
	if len(r.opened) == maxOpenFiles {
		r.release(r.opened[slices.IndexFunc(r.opened, func(other *input) bool { return !r.isAhead(other) })])
	}
	r.opened = append(r.opened, in)
}

func (r *reader) Read(partition string) (connectors.Chunk, error) {
	in := r.inputs[partition]
	if in == nil {
		return connectors.Chunk{}, fmt.Errorf("file %q is not assigned to this reader", partition)
	}
	var p *piece
	switch {
	case r.isAhead(in):
		if p = r.ahead.next(&r.decoder); p.dry || p.err != nil {
			r.stopAhead()
		}
	case in.ended || in.followed != nil && in.followed.isCurrent():
		return connectors.Chunk{Next: in.at, End: in.ended}, nil
	default:
		r.admit(in)
		p = r.piece
		in.cut(p)
		r.considerAhead(in, p)
		r.decoder.decode(p)
	}
	if p.err != nil {
		r.release(in)
		return connectors.Chunk{}, p.err
	}
	r.finish(in, p)
	if p.End {
		r.release(in)
		if in.shape, in.seen = nil, nil; in.followed != nil {
			delete(r.inputs, partition)
		}
	}
	return p.Chunk, nil
}

// considerAhead starts to read a large input ahead, if there are cores to spare.
func (r *reader) considerAhead(in *input, p *piece) {
	helpers := min(r.options.Spare, maxHelpers)
	if helpers <= 0 || r.ahead != nil || p.dry || p.err != nil || in.content == nil || in.content.size-in.content.consumed(in.offset) < aheadBytes {
		return
	}
	for len(r.spare) < piecesEach*(helpers+1) {
		r.spare = append(r.spare, r.newPiece())
	}
	r.ahead = startAhead(in, r.spare, helpers)
}

// finish gives a decoded piece its times and notices.
func (r *reader) finish(in *input, p *piece) {
	if b := p.Batch; b != nil {
		now := r.options.Now().UnixMicro()
		for row := range b.Time {
			b.Time[row] = now
		}
		b.Origin.Partition = in.name
		if in.whole && p.shape.IsJSON() {
			if in.seen == nil {
				in.seen = make([]bool, len(p.seen))
			}
			for i, seen := range p.seen {
				in.seen[i] = in.seen[i] || seen
			}
		}
	}
	r.tell(p, p.notices)
	r.tell(p, p.records.Notices)
	if p.dry && in.seen != nil && p.shape != nil {
		r.tell(p, p.shape.Unseen(in.seen))
	}
}

func (r *reader) tell(p *piece, notices []format.Notice) {
	for _, notice := range notices {
		if !r.told[notice.Subject] {
			r.told[notice.Subject], p.Notices = true, append(p.Notices, notice.Error)
		}
	}
}
