package expr

import (
	"net/url"
)

var bytesFunctions = []function{
	{
		names: named("to_bytes", "decode"), params: "text, encoding",
		summary:   "The bytes that the text stands for in 'hex', 'base64', 'utf8' or 'ascii'.",
		example:   `to_bytes('SGk=', 'base64') → \x4869`,
		check:     compiles(1, encodings.find),
		overloads: form(takes(varchar, varchar), bytea, withOption(encodings, 1, "", textToBytes)),
	},
	{
		names: named("from_bytes"), params: "bytes, encoding",
		summary:   "The bytes as text in one of the encodings of to_bytes. Hex is in upper case.",
		example:   `from_bytes('\xcafe', 'hex') → CAFE`,
		check:     compiles(1, encodings.find),
		overloads: form(takes(bytea, varchar), varchar, withOption(encodings, 1, "", bytesToUpperHex)),
	},
	{
		names: named("encode"), params: "value, encoding [, to]",
		summary: "BYTES as text in an encoding, or text changed from one encoding to another. Hex is in lower case.",
		example: "encode('Hi', 'utf8', 'hex') → 4869",
		check:   allChecks(compiles(1, encodings.find), compiles(2, encodings.find)),
		overloads: []overload{
			{takes(bytea, varchar), gives(varchar), withOption(encodings, 1, "", bytesToText)},
			{takes(varchar, varchar, varchar), gives(varchar), withOption(encodings, 1, "", recodeText)},
		},
	},
	{
		names: named("int_from_bytes"), params: "bytes [, order]",
		summary:   "The INTEGER in 4 bytes, whose order is 'BIG_ENDIAN' or else 'LITTLE_ENDIAN'. It is NULL for any other length.",
		example:   `int_from_bytes('\x00000100') → 256`,
		check:     compiles(1, byteOrders.find),
		overloads: forms(1, takes(bytea, varchar), integer, numberFromBytes(4, readInt32)),
	},
	{
		names: named("bigint_from_bytes"), params: "bytes [, order]",
		summary:   "The BIGINT in 8 bytes, whose order is 'BIG_ENDIAN' or else 'LITTLE_ENDIAN'. It is NULL for any other length.",
		example:   `bigint_from_bytes('\x0100000000000000', 'LITTLE_ENDIAN') → 1`,
		check:     compiles(1, byteOrders.find),
		overloads: forms(1, takes(bytea, varchar), bigint, numberFromBytes(8, readInt64)),
	},
	{
		names: named("double_from_bytes"), params: "bytes [, order]",
		summary:   "The DOUBLE in 8 bytes, whose order is 'BIG_ENDIAN' or else 'LITTLE_ENDIAN'. It is NULL for any other length.",
		example:   `double_from_bytes('\x3ff8000000000000') → 1.5`,
		check:     compiles(1, byteOrders.find),
		overloads: forms(1, takes(bytea, varchar), double, numberFromBytes(8, readFloat64)),
	},
	{
		names: named("md5"), params: "text",
		summary: "The MD5 hash of text or bytes, in hex.",
		example: "md5('abc') → 900150983cd24fb0d6963f7d28e17f72",
		overloads: []overload{
			{takes(varchar), gives(varchar), tryUnary(md5Hex)},
			{takes(bytea), gives(varchar), tryUnary(md5Hex)},
		},
	},
	{
		names: named("sha256"), params: "bytes",
		summary: "The SHA-256 hash of bytes or text, as BYTES.",
		example: "left(encode(sha256('abc'), 'hex'), 8) → ba7816bf",
		overloads: []overload{
			{takes(bytea), gives(bytea), tryUnary(sha256Bytes)},
			{takes(varchar), gives(bytea), tryUnary(sha256Bytes)},
		},
	},
	{
		names: named("uuid", "gen_random_uuid"), params: "[bytes]",
		summary:  "A random UUID as text, new for each row, or the UUID that 16 bytes hold.",
		example:  "length(uuid()) → 36",
		volatile: true,
		overloads: []overload{
			{takes(), gives(varchar), eachRow(randomUUID)},
			{takes(bytea), gives(varchar), tryUnary(uuidText)},
		},
	},
}

var jsonFunctions = []function{
	{
		names: named("extractjsonfield"), params: "json, path",
		summary:   "The value at a path such as $.a[0].b: a string without its quotes, and anything else as JSON. It is NULL if the value is null or missing, or the text is not JSON.",
		example:   `extractjsonfield('{"a": [{"b": "x"}]}', '$.a[0].b') → x`,
		check:     compiles(1, parseJSONPath),
		overloads: form(takes(varchar, varchar), varchar, eachRow(extractJSONField)),
	},
	{
		names: named("is_json_string"), params: "text",
		summary:   "Whether the text is valid JSON. It is false for NULL.",
		example:   "is_json_string('{a: 1}') → f",
		overloads: form(takes(varchar), boolean, nil), build: leniently(eachRow(isJSONText)),
	},
	{
		names: named("json_array_length"), params: "json",
		summary:   "The number of items in a JSON array, or NULL for anything else.",
		example:   "json_array_length('[1, [2, 3]]') → 2",
		overloads: form(takes(varchar), integer, eachRow(jsonArrayLength)),
	},
	{
		names: named("json_array_contains"), params: "json, value",
		summary: "Whether the text is a JSON array that holds the string, number, boolean or NULL.",
		example: "json_array_contains('[1, 2]', 2) → t",
		build:   leniently(eachRow(jsonArrayContains)),
		overloads: []overload{
			{takes(varchar, varchar), gives(boolean), nil},
			{takes(varchar, bigint), gives(boolean), nil},
			{takes(varchar, double), gives(boolean), nil},
			{takes(varchar, boolean), gives(boolean), nil},
		},
	},
	{
		names: named("json_concat"), params: "json, ...",
		summary: "JSON objects merged, with later values winning, or else arrays and other values joined in one array. It is NULL if any is not JSON.",
		example: `json_concat('{"a": 1}', '{"b": 2}') → {"a":1,"b":2}`,
		minArgs: 1, maxArgs: unlimited, resolve: resolveTexts(gives(varchar)), build: strictly(eachRow(concatJSON)),
	},
}

var urlFunctions = []function{
	{
		names: named("url_extract_protocol"), params: "url",
		summary:   "The scheme in lower case, or NULL.",
		example:   "url_extract_protocol('https://example.com:8443/a/b?q=x%20y#top') → https",
		overloads: urlText(func(u *url.URL) string { return u.Scheme }),
	},
	{
		names: named("url_extract_host"), params: "url",
		summary:   "The host, or NULL.",
		example:   "url_extract_host('https://example.com:8443/a/b?q=x%20y#top') → example.com",
		overloads: urlText((*url.URL).Hostname),
	},
	{
		names: named("url_extract_port"), params: "url",
		summary:   "The port as an INTEGER, or NULL.",
		example:   "url_extract_port('https://example.com:8443/a/b?q=x%20y#top') → 8443",
		overloads: form(takes(varchar), integer, urlPart(urlPort)),
	},
	{
		names: named("url_extract_path"), params: "url",
		summary:   "The path, decoded.",
		example:   "url_extract_path('https://example.com:8443/a/b?q=x%20y#top') → /a/b",
		overloads: form(takes(varchar), varchar, urlPart(urlPath)),
	},
	{
		names: named("url_extract_query"), params: "url",
		summary:   "The query, decoded, or NULL.",
		example:   "url_extract_query('https://example.com:8443/a/b?q=x%20y#top') → q=x y",
		overloads: urlText(func(u *url.URL) string { return unescapeURL(u.RawQuery) }),
	},
	{
		names: named("url_extract_fragment"), params: "url",
		summary:   "The fragment, decoded, or NULL.",
		example:   "url_extract_fragment('https://example.com:8443/a/b?q=x%20y#top') → top",
		overloads: urlText(func(u *url.URL) string { return u.Fragment }),
	},
	{
		names: named("url_extract_parameter"), params: "url, name",
		summary:   "The first value of a query's parameter, decoded, or NULL.",
		example:   "url_extract_parameter('/find?q=x%20y&page=2', 'page') → 2",
		overloads: form(takes(varchar, varchar), varchar, urlPart(urlParameter)),
	},
	{
		names: named("url_encode_param"), params: "text",
		summary:   "The text escaped for a URL's query.",
		example:   "url_encode_param('a b&c') → a+b%26c",
		overloads: form(takes(varchar), varchar, tryUnary(encodeURLParam)),
	},
	{
		names: named("url_decode_param"), params: "text",
		summary:   "The text with the escapes of url_encode_param undone.",
		example:   "url_decode_param('a+b%26c') → a b&c",
		overloads: form(takes(varchar), varchar, tryUnary(decodeURLParam)),
	},
}
