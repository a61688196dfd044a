// What of a result can be drawn over time.
import type { Column } from "./api";
import type { Row } from "./row";

export const maxSeries = 8;

/** Shape gives columns by position. */
export interface Shape {
  time: number;
  groups: number[];
  measures: number[];
}

export interface Plot {
  /** In milliseconds, ascending. */
  times: number[];
  /** Each has a value, as text, for each time. */
  series: { name: string; values: (string | undefined)[] }[];
  /** How many groups there are, drawn or not. */
  groups: number;
}

export const isNumeric = (column: Column) => /^(INTEGER|BIGINT|DOUBLE|DECIMAL)/.test(column.type);

const isTime = (column: Column) => column.type === "TIMESTAMP" || (column.type === "BIGINT" && /^(windowstart|windowend|rowtime)$/i.test(column.name));

/** shapeOf finds a result's time, groups and measures, if it has what a chart needs. */
export function shapeOf(columns: Column[], key: number[] | undefined): Shape | undefined {
  const where = (wanted: (column: Column, i: number) => boolean) => columns.flatMap((column, i) => (wanted(column, i) ? [i] : []));
  // A window's end comes before its start, which cumulating windows share.
  const time = [/^window_?end$/i, /^window/i, /^/].flatMap((name) => where((c) => isTime(c) && name.test(c.name)))[0];
  const groups = where((c, i) => !isTime(c) && (key ? key.includes(i) : c.type === "VARCHAR" && !/^(emit_kind|_op)$|(^|_)id$/i.test(c.name)));
  const measures = where((c, i) => isNumeric(c) && !isTime(c) && !groups.includes(i));
  return time === undefined || measures.length === 0 ? undefined : { time, groups, measures };
}

/** timeOf gives a cell's milliseconds, or NaN. */
export function timeOf(cell: string | null | undefined): number {
  return cell?.includes("T") ? Date.parse(cell) : Number(cell ?? NaN);
}

/** plotOf draws one measure for the groups with most rows. Of a group's rows at one time, the last counts. */
export function plotOf(rows: Row[], shape: Shape, measure: number): Plot {
  const groups = new Map<string, Map<number, string | undefined>>();
  for (const row of rows) {
    const time = timeOf(row[shape.time]);
    if (Number.isNaN(time)) continue;
    const name = shape.groups.map((i) => row[i] ?? "NULL").join(" · ");
    groups.set(name, (groups.get(name) ?? new Map()).set(time, row[measure] ?? undefined));
  }
  const drawn = [...groups]
    .sort(([, a], [, b]) => b.size - a.size)
    .slice(0, maxSeries)
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const times = [...new Set(drawn.flatMap(([, points]) => [...points.keys()]))].sort((a, b) => a - b);
  return { times, series: drawn.map(([name, points]) => ({ name, values: times.map((time) => points.get(time)) })), groups: groups.size };
}
