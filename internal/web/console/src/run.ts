import { type Line, type Problem, execute, problemOf } from "./api";
import type { Submission } from "./editor";
import { Result } from "./result";

const maxNotices = 20;
const maxTags = 20;
/** The least time between two redraws, however fast rows come. */
const redrawMillis = 150;

/** Run is one submission's progress. Of its results it keeps the last. */
export class Run {
  state: "running" | "finished" | "stopped" | "failed" = "running";
  result: Result | undefined;
  problem: Problem | undefined;
  /** The latest first. */
  notices: (Problem & { received: Date })[] = [];
  tags: string[] = [];
  /** How long it took, once it has ended. */
  millis = 0;

  private readonly controller = new AbortController();
  private redrawDue = false;

  constructor(
    submission: Submission,
    private readonly redraw: () => void,
  ) {
    void this.complete(submission);
  }

  stop(): void {
    this.controller.abort();
  }

  clearNotices(): void {
    this.notices = [];
    this.redraw();
  }

  private async complete(submission: Submission): Promise<void> {
    const began = performance.now();
    const { signal } = this.controller;
    try {
      await execute(submission.sql, [], signal, (line) => this.take(line));
      this.state = "finished";
    } catch (error) {
      this.state = signal.aborted ? "stopped" : "failed";
      if (!signal.aborted) submission.underline((this.problem = problemOf(error)));
    }
    this.millis = Math.round(performance.now() - began);
    this.redraw();
  }

  private take(line: Line): void {
    if ("row" in line) this.result?.add(line.row);
    else if ("columns" in line) this.result = new Result(line);
    else if ("tag" in line) this.tags = [...this.tags, line.tag].slice(-maxTags);
    else this.notices = [{ ...line.notice, received: new Date() }, ...this.notices].slice(0, maxNotices);
    if (this.redrawDue) return;
    this.redrawDue = true;
    const draw = () => {
      this.redrawDue = false;
      this.redraw();
    };
    setTimeout(() => requestAnimationFrame(draw), redrawMillis);
  }
}
