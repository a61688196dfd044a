package expr

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func invalidURL(what, text string) error {
	return sqlerr.New(sqlerr.InvalidText, "%.60q is not a valid %s", text, what)
}

// urlPart is the kernel that returns a part of a URL, or NULL if it is absent.
func urlPart[R element](part func(c *operands, row int32, u *url.URL) (R, bool)) kernel {
	return eachRow(func(c *operands, row int32) (result R, _ error) {
		u, err := url.Parse(c.str(0, row))
		if err != nil {
			return result, invalidURL("URL", c.str(0, row))
		}
		if result, ok := part(c, row, u); ok {
			return result, nil
		}
		return nullAt[R](c, row)
	})
}

// urlText returns the overloads for a part that is absent when empty.
func urlText(part func(*url.URL) string) []overload {
	return form(takes(varchar), varchar, urlPart(func(_ *operands, _ int32, u *url.URL) (string, bool) {
		text := part(u)
		return validText(text), text != ""
	}))
}

// validText mends what an escape such as %FF decodes to.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func urlPath(_ *operands, _ int32, u *url.URL) (string, bool) {
	return validText(u.Path), u.Opaque == ""
}

func urlPort(_ *operands, _ int32, u *url.URL) (int64, bool) {
	port, err := strconv.ParseInt(u.Port(), 10, 32)
	return port, err == nil
}

func urlParameter(c *operands, row int32, u *url.URL) (string, bool) {
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, ok := strings.Cut(pair, "="); unescapeURL(name) == c.str(1, row) {
			return validText(unescapeURL(value)), ok
		}
	}
	return "", false
}

// unescapeURL decodes percent signs but not plus signs, and leaves text whose escapes are broken.
func unescapeURL(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// encodeURLParam follows HTML's forms, as Java does, where * is safe and ~ is not.
func encodeURLParam(c *operands, s string) (string, error) {
	const hexDigits = "0123456789ABCDEF"
	text := c.text
	for _, b := range []byte(s) {
		switch {
		case b == ' ':
			text = append(text, '+')
		case 'a' <= b|0x20 && b|0x20 <= 'z', strings.IndexByte("0123456789.-*_", b) >= 0:
			text = append(text, b)
		default:
			text = append(text, '%', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	return c.keepWithin(text)
}

func decodeURLParam(_ *operands, s string) (string, error) {
	decoded, err := url.QueryUnescape(s)
	if err != nil {
		return "", invalidURL("URL parameter", s)
	}
	return validText(decoded), nil
}
