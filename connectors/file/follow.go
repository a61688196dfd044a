package file

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/connectors"
)

const (
	// settleTime is how long a file must be left alone before its writer is taken to have finished.
	settleTime = 10 * time.Second
	// dormantTime is how long any file must be left alone before no more is expected of it.
	dormantTime = time.Hour
	// nameRest is how long a name goes unused, so that no old listing is mistaken for one of the next file.
	nameRest = time.Hour
	// surveyTries bounds how often one listing starts again because files are being moved.
	surveyTries = 5
)

// follower is a source that keeps track of files as they grow and are rotated.
//
// A partition is a file's content, wherever that moves: it keeps the name that it
// was found under, and the next file of that name is name#2. Its End grows with
// each change that a listing sees, and is otherwise the file's size.
type follower struct {
	*source
	folder string

	mu sync.Mutex
	// files is in the order that they were found.
	files  []*tracked
	byName map[string]*tracked
	// resting holds when each name was given up.
	resting map[string]time.Time
	// families caches family, for the paths of the last survey.
	families map[string]string
	// watching is false until the first listing.
	watching bool
}

// tracked is one partition. Readers use only its atomic fields.
type tracked struct {
	name string
	seen atomic.Pointer[sighting]
	// doubted is set by a reader that did not find the file as it was sighted.
	doubted atomic.Bool
	// head is kept of a file that has been seen to grow, to know a copy that is shorter.
	head []byte
}

// sighting is a file as one listing saw it. It never changes.
type sighting struct {
	connectors.FileMark
	end int64
	// superseded is true once a newer file is being written in its stead, and settled after settleTime.
	superseded, settled bool
	// gone is true if no file has its content, and unwatched if that came about while the query was not running.
	gone, unwatched bool
}

func newFollower(s *source) *follower {
	return &follower{source: s, folder: s.base(), byName: map[string]*tracked{}, resting: map[string]time.Time{}}
}

func (f *follower) Bounded() bool { return false }

func (f *follower) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := f.newReader(options)
	r.follower, r.base = f, f.folder
	return r, nil
}

func (f *follower) Resume(partition string, from connectors.Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := &sighting{FileMark: from.File.FileMark, end: max(from.Offset, from.File.Size), gone: from.File.Path == ""}
	if !from.File.Drained {
		seen.end = max(seen.end, from.Offset+1)
	}
	f.track(partition, seen)
}

func (f *follower) track(name string, seen *sighting) *tracked {
	t := &tracked{name: name}
	t.seen.Store(seen)
	f.files, f.byName[name] = append(f.files, t), t
	return t
}

func (f *follower) Forget(partitions []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.resting, func(_ string, since time.Time) bool { return time.Since(since) > nameRest })
	for _, name := range partitions {
		f.resting[name] = time.Now()
		delete(f.byName, name)
	}
	f.files = slices.DeleteFunc(f.files, func(t *tracked) bool { return f.byName[t.name] != t })
}

// find returns a partition. One that has been forgotten has nothing more to read.
func (f *follower) find(name string) *tracked {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.byName[name]
	if t == nil {
		t = &tracked{name: name}
		t.seen.Store(&sighting{gone: true})
	}
	return t
}

func (f *follower) freeName(path string) string {
	for name, n := path, 2; ; name, n = fmt.Sprintf("%s#%d", path, n), n+1 {
		if _, resting := f.resting[name]; !resting && f.byName[name] == nil {
			return name
		}
	}
}

func (f *follower) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.update(ctx); err != nil {
		return nil, err
	}
	partitions := make([]connectors.Partition, len(f.files))
	for i, t := range f.files {
		seen := t.seen.Load()
		start := connectors.FilePosition{FileMark: seen.FileMark}
		end := start
		end.Past, end.Drained = seen.Size, true
		partitions[i] = connectors.Partition{
			Name: t.name, Start: connectors.Position{File: start}, End: connectors.Position{Offset: seen.end, File: end},
			Dormant: seen.superseded || seen.Compressed && seen.settled || seen.age() > dormantTime,
		}
	}
	return partitions, nil
}

func (s *sighting) age() time.Duration { return time.Since(time.Unix(0, s.Modified)) }

// update surveys the files. A survey takes time, in which they can move, so it believes
// that one is gone only if two surveys in a row, of all that is in their folders, agree.
func (f *follower) update(ctx context.Context) error {
	var previous *survey
	for try := range surveyTries {
		s, err := f.survey(ctx, try > 0)
		if errors.Is(err, errMoved) {
			previous = nil
			continue
		}
		if err != nil {
			return err
		}
		if !s.rotated && !s.missing || previous != nil && previous.agrees(s) {
			f.apply(s)
			return nil
		}
		if try > 0 {
			previous = s
		}
	}
	return &connectors.Outage{Err: fmt.Errorf("the files at %q keep moving", f.pattern)}
}

// apply publishes what a survey found.
func (f *follower) apply(s *survey) {
	known := len(f.files)
	for _, c := range s.fresh {
		s.places[f.track(f.freeName(c.path), &sighting{FileMark: c.mark})] = c
	}
	for i, t := range f.files {
		was, c := t.seen.Load(), s.places[t]
		if was.gone {
			continue
		}
		now := *was
		if c == nil {
			now.gone, now.unwatched, now.superseded = true, !f.watching, was.superseded || s.byPath[was.Path] != nil
		} else {
			if now.FileMark = c.mark; i < known && c.head != nil {
				t.head = c.head
			}
			// A file is superseded by one at the path that it was moved from, or is named after.
			successor := s.byPath[f.families[c.path]]
			if c.path != was.Path && (successor == nil || successor == c) {
				successor = s.byPath[was.Path]
			}
			now.superseded = was.superseded || successor != nil && successor != c && successor.owned && successor.Size() > 0
			if now.settled = now.age() > settleTime; now.settled && now.superseded {
				t.head = nil
			}
		}
		if t.doubted.Swap(false) || now != *was || i >= known {
			next := now
			next.end = max(was.end+1, now.Size)
			t.seen.Store(&next)
		}
	}
	f.watching = true
}
