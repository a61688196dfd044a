package expr

import (
	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/sql/types"
)

// nestedFunctions is the rows of the table for arrays, maps and structs.
var nestedFunctions = []function{
	{names: named(ArrayFunc), notation: arrayNotation, maxArgs: unlimited, resolve: resolveArray, build: leniently(encoding(construct))},
	{names: named(MapFunc), notation: mapNotation, maxArgs: unlimited, resolve: resolveMap, build: leniently(encoding(construct))},
	{names: named(structFunc), notation: structNotation, resolve: resolveStored, build: leniently(encoding(construct))},
	{names: named(fieldFunc), notation: fieldNotation, resolve: resolveStored, build: strictly(picking(readField))},
	{names: named(SubscriptFunc), notation: subscriptNotation, minArgs: 2, maxArgs: 2, resolve: resolveSubscript, build: strictly(picking(subscript))},

	{
		names: named(transformFunc), params: "array, x => element | map, (k, v) => key, (k, v) => value",
		summary: "The array or map with each member changed.", example: "transform(ARRAY[1, 2], x => x * 10) → {10,20}",
		minArgs: 2, maxArgs: 3, resolve: resolveLambdaCall(transformedType), overMembers: buildTransform,
	},
	{
		names: named(filterFunc), params: "array, x => condition | map, (k, v) => condition",
		summary: "The members of which the condition is true.", example: "filter(ARRAY[1, 2, 3], x => x > 1) → {2,3}",
		minArgs: 2, maxArgs: 2, resolve: resolveLambdaCall(sameType), overMembers: buildFilter,
	},
	{
		names: named(reduceFunc), params: "array, first, (state, x) => state | map, first, (state, k, v) => state",
		summary: "The state after each member in turn has changed it.", example: "reduce(ARRAY[1, 2, 3], 0, (s, x) => s + x) → 6",
		minArgs: 3, maxArgs: 3, resolve: resolveLambdaCall(reducedType), overMembers: buildReduce,
	},

	{
		names: named("array_length"), params: "array [, dimension]", example: "array_length(ARRAY[4, 5]) → 2",
		summary: "The number of elements. With a dimension it is NULL for an empty array, as in PostgreSQL.",
		minArgs: 1, maxArgs: 2, resolve: onCollection(types.Array, gives(integer), bigint), build: strictly(eachRow(countMembers)),
	},
	{
		names: named("cardinality"), params: "array | map", example: "cardinality(MAP('a' := 1)) → 1",
		summary: "The number of elements or entries.",
		minArgs: 1, maxArgs: 1, resolve: resolveCardinality, build: strictly(eachRow(countMembers)),
	},
	{
		names: named("array_contains"), params: "array, value", example: "array_contains(ARRAY[1, 2], 2) → t",
		summary: "Whether the value, which may be NULL, is an element. It is false of a NULL array.",
		minArgs: 2, maxArgs: 2, resolve: onElement(0, gives(boolean)), build: leniently(eachRow(arrayContains)),
	},
	{
		names: named("array_position"), params: "array, value", example: "array_position(ARRAY['a', 'b'], 'b') → 2",
		summary: "The position of the first element that is the value, or NULL.",
		minArgs: 2, maxArgs: 2, resolve: onElement(0, gives(integer)), build: leniently(eachRow(arrayPosition)),
	},
	{
		names: named("array_remove"), params: "array, value", example: "array_remove(ARRAY[1, 2, 1], 1) → {2}",
		summary: "The array without the elements that are the value, which may be NULL.",
		minArgs: 2, maxArgs: 2, resolve: onElement(0, sameType), build: onFirst(encoding(arrayRemove)),
	},
	{
		names: named("array_append"), params: "array, value", example: "array_append(ARRAY[1], 2) → {1,2}",
		summary: "The array with the value at its end, as array || value.",
		minArgs: 2, maxArgs: 2, resolve: onElement(0, sameType), build: leniently(encoding(arrayAppend)),
	},
	{
		names: named("array_prepend"), params: "value, array", example: "array_prepend(1, ARRAY[2]) → {1,2}",
		summary: "The array with the value at its start, as value || array.",
		minArgs: 2, maxArgs: 2, resolve: onElement(1, sameType), build: leniently(encoding(arrayPrepend)),
	},
	{
		names: named("array_concat", "array_cat"), params: "array, array", example: "array_concat(ARRAY[1], ARRAY[2, 1]) → {1,2,1}",
		summary: "The elements of both, as array || array. It is NULL only if both are.",
		minArgs: 2, maxArgs: 2, resolve: onAlike(types.Array), build: leniently(encoding(joinContents)),
	},
	{
		names: named("array_distinct"), params: "array", example: "array_distinct(ARRAY[2, 1, 2]) → {2,1}",
		summary: "The first element of each value.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Array, sameType), build: strictly(encoding(distinctElements)),
	},
	{
		names: named("array_union"), params: "array, array", example: "array_union(ARRAY[1, 2], ARRAY[2, 3]) → {1,2,3}",
		summary: "Each value that is in either, once.",
		minArgs: 2, maxArgs: 2, resolve: onAlike(types.Array), build: strictly(encoding(distinctElements)),
	},
	{
		names: named("array_intersect"), params: "array, array", example: "array_intersect(ARRAY[1, 2], ARRAY[2, 3]) → {2}",
		summary: "Each value that is in both, once.",
		minArgs: 2, maxArgs: 2, resolve: onAlike(types.Array), build: strictly(encoding(arrayIntersect)),
	},
	{
		names: named("array_except"), params: "array, array", example: "array_except(ARRAY[1, 2], ARRAY[2, 3]) → {1}",
		summary: "Each value that is in the first and not the second, once.",
		minArgs: 2, maxArgs: 2, resolve: onAlike(types.Array), build: strictly(encoding(arrayExcept)),
	},
	{
		names: named("array_min"), params: "array", example: "array_min(ARRAY[2, NULL, 1]) → 1",
		summary: "The lowest element that is not null.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Array, elementType), build: strictly(picking(arrayMin)),
	},
	{
		names: named("array_max"), params: "array", example: "array_max(ARRAY[2, NULL, 1]) → 2",
		summary: "The highest element that is not null.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Array, elementType), build: strictly(picking(arrayMax)),
	},
	{
		names: named("array_sort"), params: "array [, 'ASC' | 'DESC']", example: "array_sort(ARRAY[1, NULL, 2], 'DESC') → {2,1,NULL}",
		summary: "The elements in order, with NULLs last.", check: checkSortDirection,
		minArgs: 1, maxArgs: 2, resolve: onCollection(types.Array, sameType, varchar), build: strictly(encoding(arraySort)),
	},
	{
		names: named("slice"), params: "array, first, last", example: "slice(ARRAY[4, 5, 6], 2, 3) → {5,6}",
		summary: "The elements from one position to another, or NULL if either is out of range. A NULL position is that end.",
		minArgs: 3, maxArgs: 3, resolve: onCollection(types.Array, sameType, bigint, bigint), build: onFirst(eachRow(arraySlice)),
	},
	{
		names: named("array_join"), params: "array [, delimiter]", example: "array_join(ARRAY[1, NULL]) → 1,null",
		summary: "The text of the elements, with commas or the delimiter between.",
		minArgs: 1, maxArgs: 2, resolve: onCollection(types.Array, gives(varchar), varchar), build: onFirst(eachRow(arrayJoin)),
	},
	{
		names: named("array_to_string"), params: "array, delimiter [, null_text]", example: "array_to_string(ARRAY[1, NULL, 2], '-') → 1-2",
		summary: "The text of the elements, with the delimiter between. NULLs are left out unless they have a text.",
		minArgs: 2, maxArgs: 3, resolve: onCollection(types.Array, gives(varchar), varchar, varchar), build: onFirst(eachRow(arrayToString)),
	},
	{
		names: named("generate_series"), params: "first, last [, step]", example: "generate_series(1, 6, 2) → {1,3,5}",
		summary: "The array of whole numbers from first to last. With no step it counts up or down by 1.",
		minArgs: 2, maxArgs: 3, resolve: resolveSeries, build: strictly(encoding(generateSeries)),
	},
	{
		names: named("cube_combinations"), params: "array", example: "cube_combinations(ARRAY[1, 2]) → {{NULL,NULL},{NULL,2},{1,NULL},{1,2}}",
		summary: "Each way to make some of the elements NULL. cube_explode gives them as rows.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Array, arrayOfSame), build: strictly(encoding(cubeCombinations)),
	},

	{
		names: named("as_map"), params: "keys, values", example: `as_map(ARRAY['a'], ARRAY[1]) → {"a":1}`,
		summary: "The map that pairs two arrays, as far as the shorter goes.",
		minArgs: 2, maxArgs: 2, resolve: resolveAsMap, build: strictly(encoding(asMap)),
	},
	{
		names: named("map_keys"), params: "map", example: "map_keys(MAP('b' := 1, 'a' := 2)) → {a,b}",
		summary: "The keys, in order.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Map, arrayOfKeys), build: strictly(encoding(mapKeys)),
	},
	{
		names: named("map_values"), params: "map", example: "map_values(MAP('b' := 1, 'a' := 2)) → {2,1}",
		summary: "The values, in order of key.",
		minArgs: 1, maxArgs: 1, resolve: onCollection(types.Map, arrayOfValues), build: strictly(encoding(mapValues)),
	},
	{
		names: named("entries"), params: "map [, sorted]", example: "entries(MAP('a' := 1), true)[1]->v → 1",
		summary: "The entries as structs of k and v, always in order of key.",
		minArgs: 1, maxArgs: 2, resolve: onCollection(types.Map, arrayOfEntries, boolean), build: strictly(encoding(mapEntries)),
	},
	{
		names: named("map_union"), params: "map, map", example: `map_union(MAP('a' := 1), MAP('a' := 2)) → {"a":2}`,
		summary: "The entries of both, where the second's replace the first's. It is NULL only if both are.",
		minArgs: 2, maxArgs: 2, resolve: onAlike(types.Map), build: leniently(encoding(joinContents)),
	},

	{
		names: named("split"), params: "text, delimiter", example: "split('a,b', ',') → {a,b}",
		summary: "The parts of text or bytes between delimiters. An empty delimiter parts every character.",
		overloads: []overload{
			{takes(varchar, varchar), arrayOfSame, encoding(splitAtDelimiter)},
			{takes(bytea, bytea), arrayOfSame, encoding(splitAtDelimiter)},
		},
	},
	{
		names: named("string_to_array"), params: "text, delimiter [, null_text]", example: "string_to_array('a,*', ',', '*') → {a,NULL}",
		summary: "The parts of text between delimiters. A NULL delimiter parts every character.",
		minArgs: 2, maxArgs: 3, resolve: resolveTexts(arrayOfText), build: onFirst(encoding(stringToArray)),
	},
	{
		names: named("split_to_map"), params: "text, entry_delimiter, key_delimiter", example: `split_to_map('a=1&b=2', '&', '=') → {"a":"1","b":"2"}`,
		summary:   "The map of the keys and values in text.",
		overloads: []overload{{takes(varchar, varchar, varchar), mapOfText, encoding(splitToMap)}},
	},
	{
		names: named("regexp_split_to_array"), params: "text, pattern", example: `regexp_split_to_array('a1b22c', '\d+') → {a,b,c}`,
		summary: "The parts of text between matches of a regular expression.", check: compiles(1, compileRegex),
		overloads: []overload{{takes(varchar, varchar), arrayOfText, encoding(regexpSplitToArray)}},
	},
	{
		names: named("regexp_extract_all"), params: "pattern, text [, group]", example: `regexp_extract_all('\d+', 'a1b22') → {1,22}`,
		summary: "Every match of a regular expression, or one group of each. It is NULL if there is no such group.", check: compiles(0, compileRegex),
		overloads: []overload{
			{takes(varchar, varchar), arrayOfText, encoding(regexpExtractAll)},
			{takes(varchar, varchar, bigint), arrayOfText, encoding(regexpExtractAll)},
		},
	},
	{
		names: named("json_items"), params: "json", example: "json_items('[1, true]') → {1,true}",
		summary:   "The items of a JSON array, each as JSON, or NULL for any other text.",
		overloads: []overload{{takes(varchar), arrayOfText, jsonMembers(jx.Array, false, true)}},
	},
	{
		names: named("json_keys"), params: "json", example: `json_keys('{"b": 1, "a": 2}') → {b,a}`,
		summary:   "The keys of a JSON object, or NULL for any other text.",
		overloads: []overload{{takes(varchar), arrayOfText, jsonMembers(jx.Object, true, false)}},
	},
	{
		names: named("json_records"), params: "json", example: `json_records('{"a": [1, 2]}') → {"a":"[1,2]"}`,
		summary:   "The map of a JSON object, with each value as JSON, or NULL for any other text.",
		overloads: []overload{{takes(varchar), mapOfText, jsonMembers(jx.Object, true, true)}},
	},
	{
		names: named("to_json_string"), params: "value", example: `to_json_string(STRUCT(a := ARRAY[1])) → {"a":[1]}`,
		summary: "The value as JSON, with times in ISO 8601. NULL gives the text null.",
		minArgs: 1, maxArgs: 1, resolve: resolveAnything(gives(varchar)), build: leniently(eachRow(toJSONString)),
	},
	{
		names: named("elt"), params: "n, x, ...", example: "elt(2, 'a', 'b') → b",
		summary: "The nth of the other arguments, or NULL.",
		minArgs: 1, maxArgs: unlimited, resolve: resolveElt, build: onFirst(elt),
	},
	{
		names: named("field"), params: "text, x, ...", example: "field('b', 'a', 'b') → 2",
		summary: "The position of the text among the other arguments, or 0.",
		minArgs: 1, maxArgs: unlimited, resolve: resolveTexts(gives(integer)), build: leniently(eachRow(fieldPosition)),
	},
	{
		names: named("as_value"), params: "value", example: "as_value(1) → 1",
		summary: "The value itself, but never a key column. It copies a key into a record's value.",
		minArgs: 1, maxArgs: 1, resolve: resolveAnything(sameType), build: strictly(identity),
	},
}
