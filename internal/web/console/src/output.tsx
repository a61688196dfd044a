// What a run has given: its messages, chart and table.
import { useMemo, useState } from "preact/hooks";
import { Chart } from "./chart";
import { count, counted } from "./format";
import { Empty, Failure, Icon, State } from "./parts";
import { type Result, maxRows } from "./result";
import type { Row } from "./row";
import type { Run } from "./run";
import { type Shape, shapeOf, timeOf } from "./series";
import { Table } from "./table";

const pageRows = 100;

export function Output({ run, theme }: { run: Run | undefined; theme: string }) {
  if (!run) {
    return (
      <section class="card fill">
        <Empty title="Run a query to see its rows">With EMIT CHANGES they update live. A result that has a time and a number is also drawn as a chart.</Empty>
      </section>
    );
  }
  return (
    <>
      {run.problem && <Failure problem={run.problem} />}
      {run.result ? (
        <ResultView key={run.result} run={run} result={run.result} theme={theme} />
      ) : (
        (run.state !== "failed" || run.tags.length > 0) && (
          <section class="card fill" aria-label="Result">
            <header>
              <Progress run={run} />
            </header>
            <pre>{run.tags.join("\n")}</pre>
          </section>
        )
      )}
      {run.notices.length > 0 && <Notices run={run} />}
    </>
  );
}

function Notices({ run }: { run: Run }) {
  return (
    <div class="message notices">
      <div role="log" aria-label="Notices" tabIndex={0}>
        {run.notices.map((notice) => (
          <p key={notice}>
            <time>{notice.received.toISOString().slice(11, 19)}</time>
            <span>{notice.message}</span>
            <span class="muted">{[notice.detail, notice.hint].filter(Boolean).join(" ")}</span>
          </p>
        ))}
      </div>
      <button class="plain" aria-label="Clear the notices" onClick={() => run.clearNotices()}>
        <Icon name="close" />
      </button>
    </div>
  );
}

function Progress({ run }: { run: Run }) {
  return (
    <span class="progress" role="status">
      <State state={run.state === "running" && run.result?.live ? "live" : run.state} />
      {run.state === "finished" && <span class="muted">{count(run.millis)} ms</span>}
    </span>
  );
}

/** inOrder puts a live result's latest rows first. Those of one window go by group, so that they keep their places. */
function inOrder(result: Result, rows: Row[], shape: Shape | undefined): Row[] {
  if (!result.live) return rows;
  if (!shape || !result.key?.includes(shape.time)) return rows.toReversed();
  return rows
    .map((row) => ({ row, time: timeOf(row[shape.time]), group: shape.groups.map((i) => row[i]).join() }))
    .sort((a, b) => b.time - a.time || (a.group < b.group ? -1 : 1))
    .map(({ row }) => row);
}

function ResultView({ run, result, theme }: { run: Run; result: Result; theme: string }) {
  const current = result.rows();
  const shape = useMemo(() => shapeOf(result.columns, result.key), []);
  const rows = useMemo(() => inOrder(result, current, shape), [current]);
  const [wanted, setPage] = useState(0);
  const pages = Math.max(1, Math.ceil(rows.length / pageRows));
  const page = Math.min(wanted, pages - 1);
  const summary = [
    result.truncated ? `${result.live ? "Latest" : "First"} ${count(maxRows)} rows` : counted(rows.length, "row"),
    result.received > rows.length && `${count(result.received)} received`,
    result.unfolded && "listing every change: for current rows, select the whole key and any window's start or end",
  ];
  return (
    <>
      {shape && rows.length > 0 && <Chart rows={current} columns={result.columns} shape={shape} theme={theme} />}
      <section class="card fill" aria-label="Result">
        <header>
          <Progress run={run} />
          <span class="muted summary">{summary.filter(Boolean).join(" · ")}</span>
          {pages > 1 && (
            <span class="pager end">
              <button class="plain" aria-label="Previous page" disabled={page === 0} onClick={() => setPage(page - 1)}>
                <Icon name="previous" />
              </button>
              {page + 1} / {pages}
              <button class="plain" aria-label="Next page" disabled={page === pages - 1} onClick={() => setPage(page + 1)}>
                <Icon name="next" />
              </button>
            </span>
          )}
        </header>
        <Table label="Rows" columns={result.columns} rows={rows.slice(page * pageRows, (page + 1) * pageRows)} />
        {rows.length === 0 && <Empty title={run.state === "running" ? "Waiting for rows…" : "No rows"} />}
      </section>
    </>
  );
}
