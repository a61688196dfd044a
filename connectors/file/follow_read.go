package file

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// followed is a reader's view of a followed file. It reads only what a listing
// has seen, and keeps nothing unless the file is still that one afterwards.
type followed struct {
	file *tracked
	// sighting is the latest that the reader has begun on, and done says that it can do no more with it.
	*sighting
	done bool
}

func (f *followed) isCurrent() bool { return f.done && f.sighting == f.file.seen.Load() }

func (in *input) cutFollowed(p *piece) error {
	f, place := in.followed, &in.at.File
	if latest := f.file.seen.Load(); latest != f.sighting {
		in.catchUp(latest)
	}
	if place.Drained && !f.gone {
		p.dry, f.done, in.at.Offset = true, true, f.end
		return nil
	}
	before, offset, shape := in.at, in.offset, in.shape
	err := in.passOver(p)
	if err == nil {
		err = in.cutSighted(p, f.Size)
	}
	if errors.Is(err, fs.ErrNotExist) || (err == nil || in.content != nil) && !in.isIntact() {
		// It has been rotated since the listing. The next will say where to.
		in.close()
		in.at, in.offset, in.shape = before, offset, shape
		p.reset(before.Line)
		if p.dry, f.done = true, true; f.gone {
			in.reportLoss(p)
		}
		f.file.doubted.Store(true)
		return nil
	}
	switch {
	case errors.Is(err, errShrunk):
		// A copy lacks the lines that came between copying and truncating, which have been read.
		p.dry, err = true, nil
	case errors.Is(err, io.ErrUnexpectedEOF) && !f.settled && !f.gone:
		p.dry, p.unfinished, err = true, true, nil
	}
	if err != nil {
		return err
	}
	in.noteProgress(p, f.end)
	if p.Stay = f.superseded; p.dry {
		in.pause(p)
	}
	return nil
}

// catchUp takes a newer sighting.
func (in *input) catchUp(latest *sighting) {
	place := &in.at.File
	if !latest.gone {
		if in.content != nil && (in.content.stream != nil || latest.Inode != place.Inode || place.HeadBytes < headBytes) {
			in.close()
		}
		place.Drained = place.Drained && latest.Inode == place.Inode && latest.Size == place.Size && latest.Head == place.Head
	}
	place.FileMark = latest.FileMark
	in.followed.sighting, in.followed.done, in.path = latest, false, filepath.Join(in.reader.base, latest.Path)
}

// passOver moves past the records that were there before a query that starts at the latest.
func (in *input) passOver(p *piece) error {
	for place := &in.at.File; place.Past > 0; p.reset(in.at.Line) {
		size := in.followed.Size
		if !in.followed.Compressed {
			size = min(size, place.Past)
		}
		if err := in.cutSighted(p, size); err != nil {
			return err
		}
		if p.dry {
			in.close()
			place.Past = 0
		}
	}
	return nil
}

// cutSighted cuts records from the file's first size bytes or, if it has been deleted, from all of it.
func (in *input) cutSighted(p *piece, size int64) error {
	f := in.followed
	if f.gone && in.content != nil {
		info, err := in.content.file.Stat()
		if err != nil {
			return err
		}
		size = info.Size()
	}
	if in.content == nil {
		if f.gone {
			return fs.ErrNotExist
		}
		if err := in.open(size); err != nil {
			return err
		}
	}
	if in.content.stream == nil {
		in.content.size = size
	}
	return in.cutText(p, f.gone || f.Compressed || f.superseded && f.settled)
}

// isIntact reports whether the open file is the one that was sighted.
func (in *input) isIntact() bool {
	mark, _, err := readMark(in.content.file, in.followed.Size, in.followed.HeadBytes)
	return err == nil && sameBytes(mark, in.followed.FileMark)
}

// pause notes that all of a sighting has been read.
func (in *input) pause(p *piece) {
	f := in.followed
	f.done, in.at.File.Drained = true, !p.unfinished
	if in.content.stream != nil {
		in.close()
	}
	if f.gone {
		in.end()
	}
	if p.unfinished && f.settled {
		p.notices = append(p.notices, format.Notice{Subject: "unfinished", Error: sqlerr.New(sqlerr.Warning,
			"the record on line %d of file %s has not ended, and is read once it has", in.at.Line+1, in.name).
			WithHint("With FOLLOW, each record must end with a line break outside quotes.")})
	}
}

// end leaves a position that a restart knows to have ended.
func (in *input) end() {
	in.ended, in.at.Offset, in.at.File = true, in.followed.end, connectors.FilePosition{}
}

// reportLoss ends a file that can no longer be read. Lines that are lost, or well may be, count as a rejected record.
func (in *input) reportLoss(p *piece) {
	f := in.followed
	loss := sqlerr.New(sqlerr.UndefinedFile, "file %s was deleted or truncated after line %d was read, and no copy is beside it", f.Path, in.at.Line).
		WithHint("Keep a rotated file in its folder, compressed or not, until it has been read.")
	switch {
	case f.Path == "":
	case !in.at.File.Drained && f.Size > 0:
		loss.Message += ": the rest of it is lost"
		p.Bad = append(p.Bad, connectors.BadRecord{Position: in.at.Line + 1, Err: loss})
	case f.unwatched && f.superseded:
		loss.Message += ": any lines that it got while the query was not running are lost"
		p.Bad = append(p.Bad, connectors.BadRecord{Position: in.at.Line + 1, Err: loss})
	case f.superseded || f.unwatched:
		loss.Code, loss.Message = sqlerr.Warning, loss.Message+": any later lines are lost"
		p.Notices = append(p.Notices, loss)
	}
	in.end()
}
