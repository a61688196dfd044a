package pgwire

import "github.com/chronos-sql/chronos/sql/sqlerr"

const (
	maxStatements = 10_000
	// Each portal may be a running query, as a cursor is.
	maxPortals = 1000
	// maxNamedBytes bounds the text of a session's named statements, and the parameters of its named portals.
	maxNamedBytes = maxMessage
)

// named holds a session's statements or portals. The unnamed one is outside the limits.
type named[T interface{ size() int }] struct {
	what   string
	most   int
	byName map[string]T
	bytes  int
}

func newNamed[T interface{ size() int }](what string, most int) named[T] {
	return named[T]{what: what, most: most, byName: map[string]T{}}
}

// add adds an item under a name that is free.
func (n *named[T]) add(name string, item T) error {
	if name != "" {
		count := len(n.byName)
		if _, unnamed := n.byName[""]; unnamed {
			count--
		}
		size := len(name) + item.size()
		if count == n.most || n.bytes+size > maxNamedBytes {
			return sqlerr.New(sqlerr.LimitExceeded, "a session may have at most %d %s, of %d MiB in all", n.most, n.what, maxNamedBytes>>20).
				WithHint("Close those that you have finished with.")
		}
		n.bytes += size
	}
	n.byName[name] = item
	return nil
}

func (n *named[T]) remove(name string) {
	if item, found := n.byName[name]; found && name != "" {
		n.bytes -= len(name) + item.size()
	}
	delete(n.byName, name)
}

func (n *named[T]) clear() {
	clear(n.byName)
	n.bytes = 0
}

func (s *prepared) size() int { return len(s.text) }

func (p *portal) size() (bytes int) {
	const valueBytes = 64
	for _, v := range p.values {
		bytes += valueBytes + len(v.Str)
	}
	return bytes
}
