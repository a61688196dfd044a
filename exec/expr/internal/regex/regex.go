// Package regex matches regular expressions in RE2's syntax against valid UTF-8.
//
// It gives the results of package regexp, in time linear in the text. Patterns
// that never need to backtrack, as most that pick a field out of a line, are
// matched by a plain scan that is several times faster and does not allocate.
//
// A Regex belongs to one goroutine.
package regex

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"
)

// Regex is a compiled pattern.
type Regex struct {
	general *regexp.Regexp
	// scanner is nil unless the pattern is simple.
	scanner *scanner
}

// Compile parses a pattern. Its errors are *syntax.Error.
func Compile(pattern string) (*Regex, error) {
	general, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &Regex{general: general, scanner: newScanner(tree, general.NumSubexp())}, nil
}

// Groups returns the number of capturing groups.
func (r *Regex) Groups() int { return r.general.NumSubexp() }

// GroupNamed returns the number of a named group, or -1.
func (r *Regex) GroupNamed(name string) int { return r.general.SubexpIndex(name) }

// Matches reports whether s holds a match.
func (r *Regex) Matches(s string) bool {
	if r.scanner != nil {
		if match, decided := r.scanner.first(s); decided {
			return match != nil
		}
	}
	return r.general.MatchString(s)
}

// Find returns the first match, or nil. It is borrowed until the next call.
func (r *Regex) Find(s string) Match {
	if r.scanner != nil {
		if match, decided := r.scanner.first(s); decided {
			return match
		}
	}
	return r.general.FindStringSubmatchIndex(s)
}

// All yields the matches that do not overlap, but no empty one that touches
// the one before. Each is borrowed until the next.
func (r *Regex) All(s string) iter.Seq[Match] {
	return func(yield func(Match) bool) { r.each(s, yield) }
}

func (r *Regex) each(s string, yield func(Match) bool) {
	yielded := 0
	if r.scanner != nil {
		r.scanner.allow(s)
		for from, previousEnd := 0, -1; ; {
			match, decided := r.scanner.next(s, from)
			if !decided {
				break
			}
			if match == nil {
				return
			}
			if match[1] != previousEnd {
				if yielded++; !yield(match) {
					return
				}
			}
			if from, previousEnd = match[1], match[1]; match[0] == match[1] {
				_, width := utf8.DecodeRuneInString(s[from:])
				from += max(width, 1)
			}
		}
	}
	for _, match := range r.general.FindAllStringSubmatchIndex(s, -1)[yielded:] {
		if !yield(match) {
			return
		}
	}
}

// Match holds the start and end of the whole match, and then of each group.
type Match []int

// Group returns the part of s that a group took, if it took part. Group 0 is the whole match.
func (m Match) Group(s string, n int) (string, bool) {
	if m[2*n] < 0 {
		return "", false
	}
	return s[m[2*n]:m[2*n+1]], true
}
