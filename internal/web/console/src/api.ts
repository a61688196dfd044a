// The HTTP API, as docs/http.md describes it.
import { type Row, parseRow } from "./row";

export interface Problem {
  code?: string;
  message: string;
  detail?: string;
  hint?: string;
  position?: number;
}

export interface Column {
  name: string;
  type: string;
}

export interface Header {
  columns: Column[];
  live?: boolean;
  changes?: "upserts" | "deletes" | "retracts";
  key?: number[];
}

export interface Relation {
  name: string;
  kind: string;
  connector: string;
  location?: string;
  columns: Column[];
}

export interface Query {
  name: string;
  state: string;
  error: Problem | null;
  sources: string[];
  target: string;
  sql: string;
  rows_in: number;
  rows_out: number;
  rows_rejected: number;
  state_bytes: number;
  backlog_bytes: number;
  checkpoints: number;
}

export interface Partition {
  source: string;
  partition: string;
  watermark: string | null;
  lag: number;
  position: number;
  idle: boolean;
  blocking: boolean;
}

export interface Graph {
  time: string;
  relations: Relation[];
  queries: Query[];
}

export interface Session {
  user: string;
  admin: boolean;
}

export type Line = Header | { row: Row } | { tag: string } | { notice: Problem };

/** Refusal is an error that the server reported. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

/** problemOf words whatever a request threw. */
export function problemOf(error: unknown): Problem {
  return error instanceof Refusal ? error.problem : { message: "The server cannot be reached." };
}

/** How long rows are read before the browser gets a turn to draw and take input. */
const turnMillis = 8;

// fetch refuses an address with a password in it, which one relative to the page's may have.
const address = (path: string) => new URL(path, location.origin + location.pathname);

export const queryPath = (name: string) => `v1/queries/${encodeURIComponent(name)}`;

export async function call<T>(method: "GET" | "POST", path: string, signal?: AbortSignal): Promise<T> {
  const response = await fetch(address(path), { method, signal: signal ?? null });
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.error);
  return body;
}

/** execute runs statements and hands over each line of the reply, but for an error, which it throws. */
export async function execute(sql: string, params: string[], signal: AbortSignal, take: (line: Line) => void): Promise<void> {
  const response = await fetch(address("v1/sql"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sql, params }),
    signal,
  });
  const reader = response.body!.getReader();
  // Each line is decoded alone, since a piece of a longer string would keep all of it in memory.
  const decoder = new TextDecoder();
  let begun = "";
  let turnEnds = performance.now() + turnMillis;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const bytes = chunk.value;
    let start = 0;
    for (let end: number; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
      take(parseLine(begun + decoder.decode(bytes.subarray(start, end))));
      begun = "";
      if (performance.now() > turnEnds) {
        await new Promise((resume) => setTimeout(resume));
        signal.throwIfAborted();
        turnEnds = performance.now() + turnMillis;
      }
    }
    begun += decoder.decode(bytes.subarray(start), { stream: true });
  }
}

function parseLine(text: string): Line {
  if (text.startsWith('{"row":')) return { row: parseRow(text) };
  const line: Line | { error: Problem } = JSON.parse(text);
  if ("error" in line) throw new Refusal(line.error);
  return line;
}

/** select gives the whole result of a pull query. */
export async function select(sql: string, params: string[], signal: AbortSignal): Promise<Row[]> {
  const rows: Row[] = [];
  await execute(sql, params, signal, (line) => "row" in line && rows.push(line.row));
  return rows;
}
