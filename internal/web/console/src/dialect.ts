// The SQL that the console highlights, completes and writes.
import { SQLDialect } from "@codemirror/lang-sql";
import type { Relation } from "./api";
import { isNumeric } from "./series";

const keywords = `add advance all alter analyze and any as asc begin between by case cast changes column commit connection copy create
  cross cumulate current_date current_schema current_time current_timestamp current_user day days delete desc describe descriptor discarding
  distinct drop duration else emit end every except exists explain false filter final flush for from full grace grant group having hop hopping
  hour hours if ilike in inner insert intersect into is join key lateral left like limit millisecond milliseconds minute minutes not null
  offset on or order outer over partition password pause period primary queries query replace resume retention retracting revoke right rollback
  rows second seconds select session set show size stream streams table tables terminate then to topics true tumble tumbling union unnest
  update user using values view watermark when where window with within zone`.split(/\s+/);

export const dialect = SQLDialect.define({
  keywords: keywords.join(" "),
  types: "array bigint boolean bytes date decimal double int integer interval map string struct text time timestamp varchar",
  builtin: "approx_percentile avg coalesce count emit_kind max min now proctime round rowtime sum window_end window_start window_time windowend windowstart",
  doubleDollarQuotedStrings: true,
});

/** quote writes a name so that SQL reads it as that name. */
export function quote(name: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) && !keywords.includes(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

const firstStream = `-- There is no stream yet. This makes one of generated rows, and counts them.
CREATE STREAM IF NOT EXISTS clicks (page VARCHAR, load_ms INTEGER, ts TIMESTAMP)
  WITH (CONNECTOR='datagen', RATE=50, 'fields.page'='home,search,cart', 'fields.load_ms'='20..900');

`;

function windowed(stream: string, group?: string, measure?: string): string {
  const outputs = [group, "window_start", "count(*) AS events", measure && `max(${quote(measure)}) AS ${quote(`max_${measure}`)}`];
  const lines = [`SELECT ${outputs.filter(Boolean).join(", ")}`, `FROM ${stream} WINDOW TUMBLING (SIZE 10 SECONDS)`, group && `GROUP BY ${group}`, "EMIT CHANGES;"];
  return lines.filter(Boolean).join("\n");
}

/** example gives a windowed query to start with. Columns named like identifiers make poor groups and measures. */
export function example(relations: Relation[]): string {
  const stream = relations.find((r) => r.kind === "stream" && r.connector !== "blackhole" && r.connector !== "postgres");
  if (!stream) return firstStream + windowed("clicks", "page", "load_ms");
  const columns = stream.columns.filter((c) => !/id$|^window/i.test(c.name));
  const group = columns.find((c) => c.type === "VARCHAR");
  return windowed(quote(stream.name), group && quote(group.name), columns.find(isNumeric)?.name);
}
