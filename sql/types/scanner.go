package types

// scanner is the text that a parser has yet to read.
type scanner string

// skip reads c, if it is next.
func (s *scanner) skip(c byte) bool {
	if *s == "" || (*s)[0] != c {
		return false
	}
	*s = (*s)[1:]
	return true
}

// span reads all the next bytes that lie from low to high.
func (s *scanner) span(low, high byte) string {
	text, n := string(*s), 0
	for n < len(text) && text[n]-low <= high-low {
		n++
	}
	*s = scanner(text[n:])
	return text[:n]
}

func (s *scanner) digits() string { return s.span('0', '9') }

func (s *scanner) spaces() { s.span(' ', ' ') }

// sign reads an optional sign and reports whether it was a minus.
func (s *scanner) sign() bool { return !s.skip('+') && s.skip('-') }

// number reads from least to most digits.
func (s *scanner) number(least, most int) (n int64, ok bool) {
	text, width := string(*s), 0
	for ; width < min(most, len(text)) && text[width]-'0' <= 9; width++ {
		n = n*10 + int64(text[width]-'0')
	}
	*s = scanner(text[width:])
	return n, width >= least
}
