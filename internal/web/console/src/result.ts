import type { Column, Header } from "./api";
import type { Row } from "./row";

/** How many rows a result keeps: the latest of a live one, and the first of any other. */
export const maxRows = 10_000;

/** Result folds a query's changes into its current rows. */
export class Result {
  readonly columns: Column[];
  readonly live: boolean;
  readonly key: number[] | undefined;
  /** Whether rows replace others by a key that the query does not select, so that every change is kept. */
  readonly unfolded: boolean;
  received = 0;
  /** Whether rows have been left out to stay within maxRows. */
  truncated = false;

  private readonly changes: Header["changes"];
  /** In order of arrival. Only a result that retracts has more than one copy of a row. */
  private held = new Map<string | number, { row: Row; copies: number }>();
  private listed: Row[] | undefined;

  constructor(header: Header) {
    this.live = header.live ?? false;
    this.key = header.key;
    this.unfolded = !header.key && (header.changes === "upserts" || header.changes === "deletes");
    this.changes = this.unfolded ? undefined : header.changes;
    this.columns = this.hasOp ? header.columns.slice(0, -1) : header.columns;
  }

  private get hasOp(): boolean {
    return this.changes === "deletes" || this.changes === "retracts";
  }

  add(row: Row): void {
    const op = this.hasOp ? row.pop() : undefined;
    const withdrawn = op === "delete" || op === "retract";
    const id = this.identify(row);
    const copies = (this.changes === "retracts" ? (this.held.get(id)?.copies ?? 0) : 0) + (withdrawn ? -1 : 1);
    this.received++;
    if (copies <= 0) {
      this.held.delete(id);
    } else if (this.live || this.held.size < maxRows || this.held.has(id)) {
      this.held.set(id, { row, copies });
    } else {
      this.truncated = true;
      return;
    }
    this.listed = undefined;
    if (this.held.size >= 2 * maxRows) this.trim();
  }

  private identify(row: Row): string | number {
    if (!this.changes) return this.received;
    return JSON.stringify(this.changes === "retracts" ? row : this.key?.map((i) => row[i]));
  }

  private trim(): void {
    for (const id of this.held.keys()) {
      if (this.held.size <= maxRows) break;
      this.held.delete(id);
      this.truncated = true;
    }
  }

  /** rows gives the current rows, oldest first. It is the same array until they change. */
  rows(): Row[] {
    if (!this.listed) {
      this.trim();
      const rows: Row[] = [];
      for (const { row, copies } of this.held.values()) {
        const shown = Math.min(copies, maxRows - rows.length);
        for (let i = 0; i < shown; i++) rows.push(row);
        this.truncated ||= shown < copies;
      }
      this.listed = rows;
    }
    return this.listed;
  }
}
