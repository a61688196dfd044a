package expr

import (
	"strings"
	"unicode"
)

var textFunctions = []function{
	{names: named("length", "len", "char_length"), params: "text", summary: "The number of characters, or of bytes in BYTES.", overloads: []overload{
		{takes(varchar), gives(integer), unary(countRunes)},
		{takes(bytea), gives(integer), unary(countBytes)},
	}},
	{names: named("lower", "lcase"), params: "text", summary: "The text in lower case.", overloads: []overload{
		{takes(varchar), gives(varchar), changeCase(unicode.LowerCase)},
	}},
	{names: named("upper", "ucase"), params: "text", summary: "The text in upper case.", overloads: []overload{
		{takes(varchar), gives(varchar), changeCase(unicode.UpperCase)},
	}},
	{names: named("trim"), params: "text [, characters]", summary: "The text without spaces, or the given characters, at either end.", overloads: []overload{
		{takes(varchar), gives(varchar), unary(trimSpaces)},
		{takes(varchar, varchar), gives(varchar), binary(strings.Trim)},
	}},
	{
		names: named("concat"), params: "x, ...", summary: "The text of the arguments that are not null, joined.",
		minArgs: 1, maxArgs: unlimited, resolve: resolveConcat, build: leniently(eachRow(concat)),
	},
	{names: named("replace"), params: "text, old, new", summary: "The text with each occurrence of old changed to new.", overloads: []overload{
		{takes(varchar, varchar, varchar), gives(varchar), eachRow(replace)},
	}},
	{names: named("substring", "substr"), params: "text, start [, length]", summary: "The characters from start, where the first is 1.", overloads: []overload{
		{takes(varchar, bigint), gives(varchar), eachRow(substring)},
		{takes(varchar, bigint, bigint), gives(varchar), eachRow(substring)},
	}},
}
