import assert from "node:assert/strict";
import { test } from "node:test";
import type { Header } from "./api";
import { Result, maxRows } from "./result";
import { type Row, parseRow } from "./row";
import { maxSeries, plotOf, shapeOf } from "./series";

const columns = (list: string) => list.split(", ").map((column) => ({ name: column.split(" ")[0]!, type: column.split(" ")[1] ?? "VARCHAR" }));

function fold(header: Header, rows: string[]): Result {
  const result = new Result(header);
  for (const row of rows) result.add(row.split(" "));
  return result;
}

const shown = (result: Result) => result.rows().map((row) => row.join(" "));

test("a row keeps its digits, and its nested values whole", () => {
  const line = String.raw`{"row":[9007199254740993,1.10,null,"null","a,]\"\\",[1,{"k":"}"}],true,""]}`;
  assert.deepEqual(parseRow(line), ["9007199254740993", "1.10", null, "null", 'a,]"\\', '[1,{"k":"}"}]', "true", ""]);
});

test("upserts and deletes fold by key", () => {
  const result = fold({ columns: columns("k, n, _op"), changes: "deletes", key: [0] }, ["a 1 upsert", "b 1 upsert", "a 2 upsert", "b 1 delete"]);
  assert.deepEqual(shown(result), ["a 2"]);
  assert.equal(result.columns.length, 2);
});

test("a retraction removes one equal row", () => {
  const result = fold({ columns: columns("n, _op"), changes: "retracts" }, ["1 insert", "1 insert", "1 insert", "2 insert", "1 retract", "2 delete"]);
  assert.deepEqual(shown(result), ["1", "1"]);
});

test("changes with no key are all kept", () => {
  assert.deepEqual(shown(fold({ columns: columns("n, _op"), changes: "deletes" }, ["1 upsert", "1 delete"])), ["1 upsert", "1 delete"]);
});

test("a live result keeps its last rows, and any other its first", () => {
  const rows = Array.from({ length: 2.5 * maxRows }, (_, i) => String(i));
  for (const live of [true, false]) {
    const result = fold({ columns: columns("n"), live }, rows);
    assert.deepEqual(shown(result), live ? rows.slice(-maxRows) : rows.slice(0, maxRows));
    assert.ok(result.truncated);
  }
});

test("a number in the key is a group and no measure", () => {
  assert.deepEqual(shapeOf(columns("shop INTEGER, windowstart BIGINT, n BIGINT, last"), [0, 1]), { time: 1, groups: [0], measures: [2] });
  assert.equal(shapeOf(columns("shop, n BIGINT"), [0]), undefined);
});

test("a plot has the busiest groups, aligned by time", () => {
  const rare = Array.from({ length: maxSeries }, (_, i): Row => [`rare${i}`, "2000", "0"]);
  const plot = plotOf([...rare, ["a", "1970-01-01T00:00:02Z", "2"], ["a", "1000", "1.10"], ["a", null, "3"]], { time: 1, groups: [0], measures: [2] }, 2);
  assert.deepEqual(plot.times, [1000, 2000]);
  assert.deepEqual(plot.series.slice(0, 2), [{ name: "a", values: ["1.10", "2"] }, { name: "rare0", values: [undefined, "0"] }]);
  assert.deepEqual([plot.series.length, plot.groups], [maxSeries, maxSeries + 1]);
});
