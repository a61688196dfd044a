package expr

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chronos-sql/chronos/sql/types"
)

var textFunctions = []function{
	{
		names: named("length", "len", "char_length", "character_length"), params: "text",
		summary: "The number of characters, or of bytes in BYTES.",
		example: "length('naïve') → 5",
		overloads: []overload{
			{takes(varchar), gives(integer), unary(countRunes)},
			{takes(bytea), gives(integer), unary(countBytes)},
		},
	},
	{
		names: named("octet_length"), params: "text",
		summary: "The number of bytes.",
		example: "octet_length('naïve') → 6",
		overloads: []overload{
			{takes(varchar), gives(integer), unary(countBytes)},
			{takes(bytea), gives(integer), unary(countBytes)},
		},
	},
	{
		names: named("lower", "lcase"), params: "text",
		summary:   "The text in lower case.",
		example:   "lower('Ada') → ada",
		overloads: form(takes(varchar), varchar, changeCase(unicode.LowerCase)),
	},
	{
		names: named("upper", "ucase"), params: "text",
		summary:   "The text in upper case.",
		example:   "upper('Ada') → ADA",
		overloads: form(takes(varchar), varchar, changeCase(unicode.UpperCase)),
	},
	{
		names: named("initcap"), params: "text",
		summary:   "The text in lower case, with a capital at its start and after white space.",
		example:   "initcap('JEAN-luc picard') → Jean-luc Picard",
		overloads: form(takes(varchar), varchar, tryUnary(capitalize)),
	},
	{
		names: named("trim"), params: "text [, characters]",
		summary: "The text without spaces and control characters, or the given characters, at either end.",
		example: "trim('  a b ') → a b",
		overloads: []overload{
			{takes(varchar), gives(varchar), unary(trimBlanks)},
			{takes(varchar, varchar), gives(varchar), binary(strings.Trim)},
		},
	},
	{
		names: named("btrim"), params: "text [, characters]",
		summary:   "The text without spaces, or the given characters, at either end.",
		example:   "btrim('[[a]]', '[]') → a",
		overloads: trimming(strings.Trim),
	},
	{
		names: named("ltrim"), params: "text [, characters]",
		summary:   "The text without spaces, or the given characters, at its start.",
		example:   "ltrim('00420', '0') → 420",
		overloads: trimming(strings.TrimLeft),
	},
	{
		names: named("rtrim"), params: "text [, characters]",
		summary:   "The text without spaces, or the given characters, at its end.",
		example:   "rtrim('/a/b//', '/') → /a/b",
		overloads: trimming(strings.TrimRight),
	},
	{
		names: named("concat"), params: "x, ...",
		summary: "The text of the arguments that are not null, joined. BYTES give BYTES.",
		example: "concat('a', NULL, 1) → a1",
		minArgs: 1, maxArgs: unlimited, resolve: resolveConcat, build: leniently(eachRow(concat)),
	},
	{
		names: named("concat_ws"), params: "separator, x, ...",
		summary: "As concat, with the separator between the arguments.",
		example: "concat_ws('-', 'a', NULL, 1) → a-1",
		minArgs: 2, maxArgs: unlimited, resolve: resolveConcat, build: leniently(eachRow(concatWithSeparator)),
	},
	{
		names: named("format"), params: "template, x, ...",
		summary: "The template with each %s changed to an argument, %L to a quoted literal and %I to a quoted name. %2$-8s chooses the argument, side and width.",
		example: "format('%s is %L', 'name', 'Ada') → name is 'Ada'",
		minArgs: 1, maxArgs: unlimited, resolve: resolveTemplate, check: checkTemplate, build: leniently(eachRow(fillTemplate)),
	},
	{
		names: named("replace"), params: "text, old, new",
		summary:   "The text with each occurrence of old changed to new.",
		example:   "replace('banana', 'an', 'o') → booa",
		overloads: form(takes(varchar, varchar, varchar), varchar, eachRow(replace)),
	},
	{
		names: named("translate"), params: "text, from, to",
		summary:   "The text with each character of from changed to the one at the same place in to, or dropped if there is none.",
		example:   "translate('1,234.5', '.,', ',') → 1234,5",
		overloads: form(takes(varchar, varchar, varchar), varchar, eachRow(translate)),
	},
	{
		names: named("substring"), params: "text, start [, length]",
		summary: "The characters, or bytes, from start, where the first is 1. As in ksqlDB, a negative start counts from the end.",
		example: "substring('stream', -4, 3) → rea",
		overloads: slices.Concat(
			forms(2, takes(varchar, bigint, bigint), varchar, eachRow(inRunes.substring)),
			forms(2, takes(bytea, bigint, bigint), bytea, eachRow(inBytes.substring)),
		),
	},
	{
		names: named("substr"), params: "text, start [, length]",
		summary: "As substring, except that, as in PostgreSQL, positions below 1 lie before the text.",
		example: "substr('stream', 0, 3) → st",
		overloads: slices.Concat(
			forms(2, takes(varchar, bigint, bigint), varchar, eachRow(inRunes.substr)),
			forms(2, takes(bytea, bigint, bigint), bytea, eachRow(inBytes.substr)),
		),
	},
	{
		names: named("left"), params: "text, count",
		summary:   "The first count characters, or with a negative count all but the last.",
		example:   "left('stream', -2) → stre",
		overloads: form(takes(varchar, bigint), varchar, binary(leftmost)),
	},
	{
		names: named("right"), params: "text, count",
		summary:   "The last count characters, or with a negative count all but the first.",
		example:   "right('stream', 2) → am",
		overloads: form(takes(varchar, bigint), varchar, binary(rightmost)),
	},
	{
		names: named("split_part"), params: "text, delimiter, n",
		summary:   "The nth field, from 1, or from the end if n is negative. It is '' if there are fewer.",
		example:   "split_part('a/b/c', '/', 2) → b",
		overloads: form(takes(varchar, varchar, bigint), varchar, eachRow(splitPart)),
	},
	{
		names: named("lpad"), params: "text, length [, filler]",
		summary: "The text or bytes, filled on the left or cut to the length. It is NULL if the length is negative or the filler empty.",
		example: "lpad('42', 5, '0') → 00042",
		overloads: slices.Concat(
			forms(2, takes(varchar, bigint, varchar), varchar, inRunes.pad(true)),
			form(takes(bytea, bigint, bytea), bytea, inBytes.pad(true)),
		),
	},
	{
		names: named("rpad"), params: "text, length [, filler]",
		summary: "As lpad, filling on the right.",
		example: "rpad('ab', 5, '.-') → ab.-.",
		overloads: slices.Concat(
			forms(2, takes(varchar, bigint, varchar), varchar, inRunes.pad(false)),
			form(takes(bytea, bigint, bytea), bytea, inBytes.pad(false)),
		),
	},
	{
		names: named("repeat"), params: "text, count",
		summary:   "The text count times over.",
		example:   "repeat('ab', 3) → ababab",
		overloads: form(takes(varchar, bigint), varchar, tryBinary(repeatText)),
	},
	{
		names: named("reverse"), params: "text",
		summary:   "The characters in the opposite order.",
		example:   "reverse('naïve') → evïan",
		overloads: form(takes(varchar), varchar, tryUnary(reverseText)),
	},
	{
		names: named("starts_with"), params: "text, prefix",
		summary:   "Whether the text begins with the prefix.",
		example:   "starts_with('stream', 'str') → t",
		overloads: form(takes(varchar, varchar), boolean, binary(func(s, prefix string) int64 { return bit(strings.HasPrefix(s, prefix)) })),
	},
	{
		names: named("strpos"), params: "text, part",
		summary:   "Where the part first occurs, from 1, or 0 if it does not.",
		example:   "strpos('banana', 'na') → 3",
		overloads: form(takes(varchar, varchar), integer, binary(firstPosition)),
	},
	{
		names: named("position"), params: "part IN text",
		summary:   "As strpos.",
		example:   "position('na' IN 'banana') → 3",
		overloads: form(takes(varchar, varchar), integer, swapped(binary(firstPosition))),
	},
	{
		names: named("instr"), params: "text, part [, start [, n]]",
		summary:   "Where the part occurs for the nth time from start, or 0. A negative start searches backward from the end. It is 0 for NULL too.",
		example:   "instr('banana', 'a', -1, 2) → 4",
		overloads: forms(2, takes(varchar, varchar, bigint, bigint), integer, eachRow(nthPosition)),
		fallback:  fallback{value: new(types.IntValue(integer, 0))},
	},
	{
		names: named("ascii"), params: "text",
		summary:   "The code point of the first character, or 0 for ''.",
		example:   "ascii('A') → 65",
		overloads: form(takes(varchar), integer, unary(firstCodePoint)),
	},
	{
		names: named("chr"), params: "code",
		summary: `The character with a code point, given as a number or as text such as '\u00e9'. It is NULL if there is none.`,
		example: "chr(233) → é",
		overloads: []overload{
			{takes(bigint), gives(varchar), eachRow(numberedCharacter)},
			{takes(varchar), gives(varchar), eachRow(escapedCharacter)},
		},
	},
	masking(function{
		names: named("mask"), params: "text [, upper, lower, digit, other]",
		summary: "The text with capitals changed to X, small letters to x, digits to n and the rest to -, or to the given characters. A NULL one leaves its class alone.",
		example: "mask('Ab 12') → Xx-nn",
	}, nil),
	masking(function{
		names: named("mask_left"), params: "text, count [, upper, lower, digit, other]",
		summary: "As mask, for the first count characters.",
		example: "mask_left('4111-1234', 4) → nnnn-1234",
	}, func(_, count int64) (from, to int64) { return 0, count }),
	masking(function{
		names: named("mask_right"), params: "text, count [, upper, lower, digit, other]",
		summary: "As mask, for the last count characters.",
		example: "mask_right('4111-1234', 4) → 4111-nnnn",
	}, func(length, count int64) (from, to int64) { return length - count, length }),
	masking(function{
		names: named("mask_keep_left"), params: "text, count [, upper, lower, digit, other]",
		summary: "As mask, for all but the first count characters.",
		example: "mask_keep_left('Lovelace', 2) → Loxxxxxx",
	}, func(length, count int64) (from, to int64) { return count, length }),
	masking(function{
		names: named("mask_keep_right"), params: "text, count [, upper, lower, digit, other]",
		summary: "As mask, for all but the last count characters.",
		example: "mask_keep_right('4111 1234', 2, '*', '*', '*', NULL) → **** **34",
	}, func(length, count int64) (from, to int64) { return 0, length - count }),
}

var regexFunctions = []function{
	{names: named("~"), notation: infix, check: compiles(1, compileRegex), overloads: form(takes(varchar, varchar), boolean, matchRegex(""))},
	{names: named("~*"), notation: infix, check: compiles(1, compileRegex), overloads: form(takes(varchar, varchar), boolean, matchRegex("i"))},
	{
		names: named("regexp_like"), params: "text, pattern [, flags]",
		summary:   "Whether the text holds a match, as text ~ pattern. The flag i ignores case, as ~* does. The flag n stops a dot at a newline, and has ^ and $ match at each line.",
		example:   `regexp_like('Error 42', '^error \d+', 'i') → t`,
		check:     allChecks(compiles(1, compileRegex), checkFlags(2, matchFlags)),
		overloads: forms(2, takes(varchar, varchar, varchar), boolean, matchRegex("")),
	},
	{
		names: named("regexp_extract"), params: "pattern, text [, group]",
		summary:   "The first match, or that group of it, or NULL if there is none.",
		example:   `regexp_extract('id=(\d+)', 'a?id=42&b', 1) → 42`,
		check:     compiles(0, compileRegex),
		overloads: forms(2, takes(varchar, varchar, bigint), varchar, eachRow(extractMatch)),
	},
	{
		names: named("regexp_replace"), params: "text, pattern, new [, flags]",
		summary: `The text with every match changed to new, in which $1 or ${name} is a group. With flags it is PostgreSQL's: \1 is a group, and only the flag g goes past the first match.`,
		example: `regexp_replace('a=1 b=2', '(\w)=(\d)', '$2$1') → 1a 2b`,
		check:   allChecks(compiles(1, compileRegex), checkReplacement),
		overloads: []overload{
			{takes(varchar, varchar, varchar), gives(varchar), eachRow(replaceAsJava)},
			{takes(varchar, varchar, varchar, varchar), gives(varchar), eachRow(replaceAsPostgres)},
		},
	},
}
