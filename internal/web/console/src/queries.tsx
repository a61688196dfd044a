// The persistent queries, and one of them in detail.
import { classHighlighter, highlightCode } from "@lezer/highlight";
import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Column, type Partition, type Problem, call, problemOf, queryPath, select } from "./api";
import { dialect, quote } from "./dialect";
import { ago, bytes, count, rate, timestamp } from "./format";
import type { Overview, RatedQuery } from "./overview";
import { Empty, Failure, Icon, State, queryLink } from "./parts";
import { type Polled, usePoll } from "./poll";
import { Table } from "./table";

const rejectColumns: Column[] = ["reason", "source", "partition", "position", "detail", "record"].map((name) => ({ name, type: "" }));
const recentRejects = `SELECT ${rejectColumns.map((c) => quote(c.name)).join(", ")} FROM chronos.rejects
  WHERE query = $1 ORDER BY rowtime DESC, position DESC LIMIT 20`;

export function QueriesView({ overview, name }: { overview: Overview; name: string | null }) {
  const { queries } = overview;
  if (queries.length === 0) {
    return (
      <Empty title="No queries yet">
        Start one in the <a href="#editor">editor</a> with CREATE TABLE … AS SELECT.
      </Empty>
    );
  }
  const chosen = name === null ? queries[0] : queries.find((q) => q.name === name);
  return (
    <div class="split queries">
      <aside>
        <nav aria-label="Queries">
          <h2>Queries</h2>
          {queries.map((q) => (
            <a key={q.name} href={queryLink(q.name)} aria-current={q === chosen ? "page" : undefined} title={q.name}>
              <span class={`dot ${q.state}`} />
              <span class="name">{q.name}</span>
              <span class="muted end">{q.state === "running" ? rate(q.rateIn) : q.state}</span>
            </a>
          ))}
        </nav>
      </aside>
      {chosen ? <Detail key={chosen.name} query={chosen} overview={overview} /> : <Empty title="No such query">It may have been terminated.</Empty>}
    </div>
  );
}

function Detail({ query, overview }: { query: RatedQuery; overview: Overview }) {
  const { name } = query;
  const hasRejects = query.rows_rejected > 0;
  const partitions = usePoll(async (signal) => (await call<{ partitions: Partition[] }>("GET", queryPath(name), signal)).partitions, 1000);
  const rejects = usePoll(async (signal) => (hasRejects ? select(recentRejects, [name], signal) : []), 3000, [hasRejects]);
  const { admin } = overview.session;
  const plan = usePoll(async (signal) => (admin ? select(`EXPLAIN ${quote(name)}`, [], signal) : []), 10_000, [query.sql]);
  const [refused, setRefused] = useState<Problem | undefined>(undefined);
  const action = query.state === "running" ? "pause" : "resume";
  const control = () => call("POST", `${queryPath(name)}/${action}`).then(() => undefined, problemOf).then(setRefused);
  const counters = [
    ["Rows in", count(query.rows_in), rate(query.rateIn)],
    ["Rows out", count(query.rows_out), rate(query.rateOut)],
    ["Rejected", count(query.rows_rejected)],
    ["State", bytes(query.state_bytes)],
    ["Sink backlog", bytes(query.backlog_bytes)],
    ["Checkpoints", count(query.checkpoints)],
  ];
  return (
    <div class="content">
      <header class="title">
        <h1>{name}</h1>
        <State state={query.state} />
        {admin && query.state !== "finished" && (
          <button id="control" class="end" onClick={control}>
            <Icon name={action === "pause" ? "pause" : "run"} /> {action === "pause" ? "Pause" : "Resume"}
          </button>
        )}
      </header>
      {[refused, query.error].map((problem) => problem && <Failure problem={problem} />)}
      <dl class="card counters">
        {counters.map(([label, value, pace]) => (
          <div>
            <dt>{label}</dt>
            <dd>
              {value} {pace && <small>{pace}</small>}
            </dd>
          </div>
        ))}
      </dl>
      <Panel title="Watermarks" polled={partitions} empty="No partition is being read.">
        {(list) => <Watermarks partitions={list} now={Date.parse(overview.time)} />}
      </Panel>
      <Panel title="Recent rejects" polled={rejects} empty={hasRejects ? "None is in chronos.rejects now." : "No record has been set aside."}>
        {(rows) => <Table label="Rejected records" columns={rejectColumns} rows={rows} />}
      </Panel>
      <section class="card" aria-label="SQL">
        <header>
          <h2>SQL</h2>
        </header>
        <Highlighted sql={query.sql} />
      </section>
      <Panel title="Plan" polled={plan} empty="Only an administrator may see it.">
        {(rows) => <pre tabIndex={0}>{rows.join("\n")}</pre>}
      </Panel>
    </div>
  );
}

function Panel<T>({ title, polled, empty, children }: { title: string; polled: Polled<T[]>; empty: string; children(list: T[]): ComponentChild }) {
  const { value, problem } = polled;
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
      </header>
      {value?.length ? children(value) : <p class="hint">{problem?.message ?? (value ? empty : "Loading…")}</p>}
    </section>
  );
}

function Watermarks({ partitions, now }: { partitions: Partition[]; now: number }) {
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label="Partitions">
      <table>
        <thead>
          <tr>
            <th scope="col">source</th>
            <th scope="col">partition</th>
            <th scope="col">
              watermark <small>UTC</small>
            </th>
            <th scope="col" class="number">position</th>
            <th scope="col" class="number">lag</th>
            <th scope="col">status</th>
          </tr>
        </thead>
        <tbody>
          {partitions.map((p) => (
            <tr class={p.blocking ? "blocking" : undefined}>
              <td>{p.source}</td>
              <td>{p.partition}</td>
              <td>
                {p.watermark ? timestamp(p.watermark.slice(0, 19)) : <span class="null">none</span>} {p.watermark && <small>{ago(Date.parse(p.watermark), now)}</small>}
              </td>
              <td class="number">{count(p.position)}</td>
              <td class="number">{count(p.lag)}</td>
              <td>
                {p.blocking && <span class="tag warning" title="The query's watermark is this partition's, so windows close only as it moves.">blocking</span>}
                {p.idle && <span class="tag">idle</span>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Highlighted({ sql }: { sql: string }) {
  const pieces = useMemo(() => {
    const list: ComponentChild[] = [];
    highlightCode(sql, dialect.language.parser.parse(sql), classHighlighter, (text, classes) => list.push(<span class={classes}>{text}</span>), () => list.push("\n"));
    return list;
  }, [sql]);
  return <pre tabIndex={0}>{pieces}</pre>;
}
