package regex

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSteps bounds the quadratic check that a pattern is simple.
const maxSteps = 64

// scanner matches a sequence of literals and greedy runs of characters, in
// which no run can take a character that what follows it might begin with.
// Giving characters back could then never help.
type scanner struct {
	steps []step
	// prefix is the literal with which every match begins.
	prefix   string
	anchored bool
	match    Match
	// budget is the work left before the scan gives up. Trying each start in
	// turn is quadratic on some texts, where the general matcher is not.
	budget int
}

type stepKind uint8

const (
	literalStep stepKind = iota
	runStep
	markStep // records the start or end of a group
	endStep  // the end of the text
)

type step struct {
	kind    stepKind
	literal string
	// class holds the bytes that a literal begins with, or that a run is made of.
	class       *byteSet
	least, most int
	slot        int
}

type byteSet [256]bool

func (a *byteSet) overlaps(b *byteSet) bool {
	for i := range a {
		if a[i] && b[i] {
			return true
		}
	}
	return false
}

// newScanner returns nil if the pattern is not simple.
func newScanner(tree *syntax.Regexp, groups int) *scanner {
	s := &scanner{match: make(Match, 2*(groups+1))}
	if !s.add(tree) || s.mayBacktrack() {
		return nil
	}
	if at := slices.IndexFunc(s.steps, step.looksAtText); at >= 0 {
		s.prefix = s.steps[at].literal
	}
	return s
}

func (s step) looksAtText() bool { return s.kind != markStep }

// add appends the steps of a pattern, if it has such.
func (s *scanner) add(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpBeginText:
		s.anchored = true
		return !slices.ContainsFunc(s.steps, step.looksAtText)
	case syntax.OpEndText:
		s.steps = append(s.steps, step{kind: endStep})
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(tree.Rune, func(r rune) bool { return !utf8.ValidRune(r) }) {
			return false
		}
		literal, first := string(tree.Rune), new(byteSet)
		first[literal[0]] = true
		s.steps = append(s.steps, step{kind: literalStep, literal: literal, class: first, least: 1})
	case syntax.OpConcat:
		return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !s.add(sub) })
	case syntax.OpCapture:
		s.steps = append(s.steps, step{kind: markStep, slot: 2 * tree.Cap})
		if !s.add(tree.Sub[0]) {
			return false
		}
		s.steps = append(s.steps, step{kind: markStep, slot: 2*tree.Cap + 1})
	default:
		return s.addRun(tree)
	}
	return len(s.steps) <= maxSteps
}

func (s *scanner) addRun(tree *syntax.Regexp) bool {
	run := step{kind: runStep, least: 1, most: 1}
	switch tree.Op {
	case syntax.OpStar:
		run.least, run.most = 0, math.MaxInt
	case syntax.OpPlus:
		run.most = math.MaxInt
	case syntax.OpQuest:
		run.least = 0
	case syntax.OpRepeat:
		if run.least, run.most = tree.Min, tree.Max; tree.Max < 0 {
			run.most = math.MaxInt
		}
	default:
		tree = &syntax.Regexp{Sub: []*syntax.Regexp{tree}}
	}
	run.class = classOf(tree.Sub[0])
	s.steps = append(s.steps, run)
	return run.class != nil && tree.Flags&syntax.NonGreedy == 0 && len(s.steps) <= maxSteps
}

// classOf returns the bytes of a pattern for one character, if it takes either
// all characters beyond ASCII or none. Otherwise it returns nil.
func classOf(tree *syntax.Regexp) *byteSet {
	var ranges []rune
	switch {
	case tree.Op == syntax.OpCharClass:
		ranges = tree.Rune
	case tree.Op == syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case tree.Op == syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case tree.Op == syntax.OpLiteral && len(tree.Rune) == 1 && tree.Flags&syntax.FoldCase == 0:
		ranges = []rune{tree.Rune[0], tree.Rune[0]}
	default:
		return nil
	}
	class := new(byteSet)
	for bounds := range slices.Chunk(ranges, 2) {
		low, high := bounds[0], bounds[1]
		if high >= utf8.RuneSelf && (low > utf8.RuneSelf || high < unicode.MaxRune) {
			return nil
		}
		for b := low; b <= min(high, math.MaxUint8); b++ {
			class[b] = true
		}
	}
	return class
}

func (s *scanner) mayBacktrack() bool {
	for i, run := range s.steps {
		if run.kind != runStep || run.least == run.most {
			continue
		}
		for _, later := range s.steps[i+1:] {
			if later.class != nil && later.class.overlaps(run.class) {
				return true
			}
			if later.least > 0 {
				break
			}
		}
	}
	return false
}

// allow sets the budget for a new text.
func (s *scanner) allow(text string) { s.budget = 8*len(text) + 256 }

func (s *scanner) first(text string) (match Match, decided bool) {
	s.allow(text)
	return s.next(text, 0)
}

// next returns the first match that starts at or after from, unless the budget runs out.
func (s *scanner) next(text string, from int) (match Match, decided bool) {
	for start := from; start <= len(text) && (start == 0 || !s.anchored); start++ {
		if s.prefix != "" && !s.anchored {
			skipped := strings.Index(text[start:], s.prefix)
			if skipped < 0 {
				break
			}
			start += skipped
		} else if start < len(text) && !utf8.RuneStart(text[start]) {
			continue
		}
		end, ok := s.attempt(text, start)
		if ok {
			s.match[0], s.match[1] = start, end
			return s.match, true
		}
		if s.budget -= end - start; s.budget < 0 {
			return nil, false
		}
	}
	return nil, true
}

// attempt matches at one start, and returns how far it read.
func (s *scanner) attempt(text string, at int) (end int, ok bool) {
	for i := range s.steps {
		switch step := &s.steps[i]; step.kind {
		case literalStep:
			if !strings.HasPrefix(text[at:], step.literal) {
				return at, false
			}
			at += len(step.literal)
		case runStep:
			if at, ok = step.run(text, at); !ok {
				return at, false
			}
		case markStep:
			s.match[step.slot] = at
		case endStep:
			if at < len(text) {
				return at, false
			}
		}
	}
	return at, true
}

func (s *step) run(text string, at int) (end int, ok bool) {
	characters := 0
	for class := s.class; at < len(text) && class[text[at]]; at++ {
		if utf8.RuneStart(text[at]) {
			if characters == s.most {
				break
			}
			characters++
		}
	}
	return at, characters >= s.least
}
