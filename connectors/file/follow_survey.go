package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
)

// errMoved says that a file changed between being listed and being opened, other than by growing.
var errMoved = errors.New("a file has moved")

// survey is one look at the files: where each tracked one is now, and which are new.
type survey struct {
	*follower
	// candidates holds the files that match the pattern, and then others beside them.
	candidates []*candidate
	byPath     map[string]*candidate
	byInode    map[uint64][]*candidate
	// unowned holds by family those that were no partition's when it was first needed.
	unowned map[string][]*candidate

	places map[*tracked]*candidate
	fresh  []*candidate
	// rotated is true if a tracked file has left its path, and missing if one has no place.
	rotated, missing bool
}

type candidate struct {
	listed
	// owned is true once it is some partition's.
	matches, owned bool
	// mark has no path until it is known, and head is nil unless the file has been opened for it.
	mark connectors.FileMark
	head []byte
}

// survey looks at the files that match and those named after tracked ones or, if wide, at all beside those.
func (f *follower) survey(ctx context.Context, wide bool) (*survey, error) {
	s := &survey{follower: f, byPath: map[string]*candidate{}, byInode: map[uint64][]*candidate{}, places: map[*tracked]*candidate{}}
	if err := s.gather(ctx, wide); err != nil {
		return nil, err
	}
	// Those that are where they were come first, so that none is taken for another's copy.
	missing := slices.DeleteFunc(slices.Clone(f.files), func(t *tracked) bool { return t.seen.Load().gone })
	locate := s.byIdentity
	if !f.watching {
		locate = s.byEither
	}
	missing, err := s.place(missing, locate, !f.watching)
	if err == nil {
		missing, err = s.place(missing, s.byContent, true)
	}
	if err == nil {
		err = s.findFresh()
	}
	// Nothing was seen of an empty file, so the first of its family to turn up rotated can stand for it.
	for _, t := range missing {
		seen := t.seen.Load()
		isHeir := func(c *candidate) bool { return c.path != seen.Path && s.families[c.path] == s.families[seen.Path] }
		if s.missing = true; seen.Size == 0 {
			if at := slices.IndexFunc(s.fresh, isHeir); at >= 0 {
				s.places[t] = s.fresh[at]
				s.fresh = slices.Delete(s.fresh, at, at+1)
			}
		}
	}
	return s, err
}

// place locates some files, and returns the rest. Where two may lay claim to one candidate, the longer has more to show.
func (s *survey) place(files []*tracked, locate func(*tracked, *sighting) (*candidate, error), contested bool) (rest []*tracked, _ error) {
	if contested {
		slices.SortStableFunc(files, func(a, b *tracked) int { return cmp.Compare(b.seen.Load().HeadBytes, a.seen.Load().HeadBytes) })
	}
	for _, t := range files {
		seen := t.seen.Load()
		switch c, err := locate(t, seen); {
		case err != nil:
			return nil, err
		case c == nil:
			rest = append(rest, t)
		default:
			c.owned, s.places[t], s.rotated = true, c, s.rotated || c.path != seen.Path
		}
	}
	return rest, nil
}

// agrees reports whether two surveys have each tracked file in the same place.
func (s *survey) agrees(other *survey) bool {
	return maps.EqualFunc(s.places, other.places, func(a, b *candidate) bool { return a.path == b.path && inode(a) == inode(b) })
}

func (s *survey) gather(ctx context.Context, wide bool) error {
	matches, err := s.list(ctx, s.folder)
	if err != nil {
		return err
	}
	cached := s.families
	s.families = make(map[string]string, len(cached))
	familyOf := func(name string) string {
		found, ok := cached[name]
		if !ok {
			found = family(name)
		}
		s.families[name] = found
		return found
	}
	add := func(file listed, matches bool) {
		c := &candidate{listed: file, matches: matches}
		familyOf(c.path)
		s.candidates, s.byPath[c.path], s.byInode[inode(c)] = append(s.candidates, c), c, append(s.byInode[inode(c)], c)
	}
	for _, file := range matches {
		add(file, true)
	}
	folders, families := map[string]bool{}, map[string]bool{}
	for _, t := range s.files {
		if seen := t.seen.Load(); !seen.gone {
			folders[path.Dir(seen.Path)], families[familyOf(seen.Path)] = true, true
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(filepath.Join(s.folder, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return ioError("list", filepath.Join(s.folder, folder), err)
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			if s.byPath[name] != nil || !entry.Type().IsRegular() || !families[familyOf(name)] && !wide {
				continue
			}
			if info, err := entry.Info(); err == nil {
				add(listed{name, info}, false)
			}
		}
	}
	return nil
}

// inspect reads a candidate's own mark and, if was is set, reports whether it still has the bytes that that marks.
func (s *survey) inspect(c *candidate, was *connectors.FileMark) (holds bool, err error) {
	if c.head != nil && (was == nil || !startsWith(c.head, *was)) {
		return false, nil
	}
	name := filepath.Join(s.folder, c.path)
	f, err := s.root.openFile(name)
	if err == nil {
		defer f.Close()
		holds, err = c.inspect(f, was)
	}
	switch {
	case err == nil:
		return holds, nil
	case errors.Is(err, errMoved), errors.Is(err, errShrunk), errors.Is(err, fs.ErrNotExist):
		return false, errMoved
	case !c.matches && errors.Is(err, fs.ErrPermission):
		c.head = []byte{}
		return false, nil
	}
	if now, statErr := os.Stat(name); statErr != nil || !os.SameFile(now, c.FileInfo) {
		return false, errMoved
	}
	return false, ioError("read", name, err)
}

func (c *candidate) inspect(f *os.File, was *connectors.FileMark) (bool, error) {
	if info, err := f.Stat(); err != nil || !os.SameFile(info, c.FileInfo) {
		return false, errMoved
	}
	mark, head, err := readMark(f, c.Size(), headBytes)
	mark.Path, mark.Inode, mark.Modified = c.path, inode(c), c.ModTime().UnixNano()
	if c.mark, c.head = mark, append([]byte{}, head...); err != nil || was == nil || !startsWith(head, *was) {
		return false, err
	}
	// Only the head is known of a text that is compressed.
	if compressed := mark.Compressed || was.Compressed; compressed || c.Size() < was.Size {
		return compressed, nil
	}
	old, _, err := readMark(f, was.Size, was.HeadBytes)
	return sameBytes(old, *was), err
}

// byIdentity finds a file under its inode, if it has only grown. Inodes are reused, so an empty one must keep its family.
func (s *survey) byIdentity(t *tracked, seen *sighting) (*candidate, error) {
	same := s.byInode[seen.Inode]
	if here := s.byPath[seen.Path]; here != nil && inode(here) == seen.Inode {
		same = []*candidate{here}
	} else if seen.Inode == 0 {
		return nil, nil
	}
	for _, c := range same {
		if c.owned || seen.HeadBytes == 0 && c.path != seen.Path && (s.families[c.path] != s.families[seen.Path] || compressedName.MatchString(c.path)) {
			continue
		}
		if unchanged(seen.FileMark, c) && !t.doubted.Load() {
			c.mark = seen.FileMark
			c.mark.Path = c.path
			return c, nil
		}
		// A mark of nothing, or of only a header, also fits a later copy that was given the same inode.
		if now := s.byPath[seen.Path]; c.Size() > seen.Size && now != nil && now != c {
			if _, err := s.inspect(c, nil); err != nil {
				return nil, err
			}
			if copied, err := s.isCopy(c, []*candidate{now}); err != nil || copied {
				return nil, err
			}
		}
		// A compressor's first byte does not yet show what the file is.
		if holds, err := s.inspect(c, &seen.FileMark); holds || err != nil || c.mark.Compressed && seen.Size == 1 {
			return c, err
		}
	}
	return nil, nil
}

// byEither is for marks from a checkpoint, where one that was waiting to be read can be older than another of the same inode.
func (s *survey) byEither(t *tracked, seen *sighting) (*candidate, error) {
	if c, err := s.byIdentity(t, seen); c != nil || err != nil {
		return c, err
	}
	return s.byContent(t, seen)
}

// byContent finds a copy of a file, compressed or not: at its path, or else under a name that rotation would give it.
func (s *survey) byContent(t *tracked, seen *sighting) (*candidate, error) {
	if seen.HeadBytes == 0 {
		return nil, nil
	}
	original := s.families[seen.Path]
	if s.unowned == nil {
		s.unowned = map[string][]*candidate{}
		for _, c := range s.candidates {
			if !c.owned {
				s.unowned[s.families[c.path]] = append(s.unowned[s.families[c.path]], c)
			}
		}
	}
	kin := s.unowned[original]
	var dated []*candidate
	if s.byPath[original] != nil {
		dated = slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.owned || !isDatedFrom(c.path, original) })
	}
	for _, c := range slices.Concat(kin, dated) {
		if c.owned {
			continue
		}
		if holds, err := s.inspect(c, &seen.FileMark); holds || err != nil {
			return c, err
		}
	}
	// Lines that were added between copying and truncating are not in the copy.
	for _, c := range kin {
		isCopy := c.path != original && c.Size() < seen.Size && len(c.head) > 0
		if !c.owned && isCopy && (startsWith(c.head, seen.FileMark) || bytes.HasPrefix(t.head, c.head)) {
			return c, nil
		}
	}
	return nil, nil
}

// findFresh lists the files that are new partitions, oldest first: those that match the pattern, and
// those that were written under a followed name and rotated before any survey saw them.
func (s *survey) findFresh() error {
	// written holds when the file at each path had last been written, as of the last survey.
	written, kin := map[string]int64{}, map[string][]*candidate{}
	var left []string
	for _, t := range s.files {
		if seen, c := t.seen.Load(), s.places[t]; !seen.gone {
			if since, ok := written[seen.Path]; !ok || seen.Modified < since {
				written[seen.Path] = seen.Modified
			}
			if (c == nil || c.path != seen.Path) && s.byPath[seen.Path] != nil {
				left = append(left, seen.Path)
			}
		}
	}
	for _, c := range s.candidates {
		if c.owned {
			kin[s.families[c.path]] = append(kin[s.families[c.path]], c)
		}
	}
	for _, c := range s.candidates {
		if c.owned || slices.ContainsFunc(s.byInode[inode(c)], func(o *candidate) bool { return o.owned && os.SameFile(o.FileInfo, c.FileInfo) }) {
			continue
		}
		original := s.families[c.path]
		newer := func(name string) bool { since, ok := written[name]; return ok && c.ModTime().UnixNano() > since }
		if !c.matches && !newer(original) && !slices.ContainsFunc(left, func(name string) bool { return isDatedFrom(c.path, name) && newer(name) }) {
			continue
		}
		if _, err := s.inspect(c, nil); err != nil {
			return err
		}
		if copied, err := s.isCopy(c, kin[original]); err != nil {
			return err
		} else if !copied && c.mark.Path != "" {
			c.owned, c.head, s.fresh, kin[original] = true, nil, append(s.fresh, c), append(kin[original], c)
		}
	}
	slices.SortStableFunc(s.fresh, func(a, b *candidate) int { return cmp.Compare(a.mark.Modified, b.mark.Modified) })
	return nil
}

// isCopy reports whether a file is one of its kin, being copied or compressed. It takes that one's place once that has gone.
func (s *survey) isCopy(c *candidate, kin []*candidate) (bool, error) {
	original, uncompressed := s.families[c.path], compressedName.ReplaceAllString(c.path, "")
	if c.path == original {
		return false, nil
	}
	// Without the file that they are named after, part-1 and part-2 are no kin.
	if s.byPath[original] == nil {
		if kin = []*candidate{s.byPath[uncompressed]}; kin[0] == nil || !kin[0].owned {
			return false, nil
		}
	}
	for _, other := range kin {
		if _, err := s.inspect(other, nil); err != nil {
			return false, err
		}
		if bytes.HasPrefix(other.head, c.head) && (c.mark.Compressed || len(c.head) < headBytes || s.continues(other, c)) {
			return true, nil
		}
	}
	return false, nil
}

// continues reports whether a file has all the bytes of another.
func (s *survey) continues(c, start *candidate) bool {
	holds, err := s.inspect(c, &start.mark)
	return holds || err != nil
}
