import { useEffect, useState } from "preact/hooks";
import { type Problem, problemOf } from "./api";

/** Polled is the last value that came, and the problem if the last attempt failed. */
export interface Polled<T> {
  value?: T;
  problem?: Problem;
}

export const isLoggedOut = (problem: Problem | undefined) => problem?.code === "28P01";

/** A server that hangs counts as gone after this long. */
const patienceMillis = 15_000;

/** usePoll loads now, and again after each pause while the tab is visible. It starts afresh when inputs change. */
export function usePoll<T>(load: (signal: AbortSignal, previous?: T) => Promise<T>, pauseMillis: number, inputs: unknown[] = []): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useEffect(() => {
    const stop = new AbortController();
    void (async () => {
      let last: Polled<T> = {};
      // To go on with a wrong password would ask the user for it again and again.
      while (!isLoggedOut(last.problem)) {
        try {
          last = { value: await load(AbortSignal.any([stop.signal, AbortSignal.timeout(patienceMillis)]), last.value) };
        } catch (error) {
          last = { ...last, problem: problemOf(error) };
        }
        if (stop.signal.aborted) return;
        setPolled(last);
        // A hidden tab gets no frames.
        await new Promise((resume) => setTimeout(() => requestAnimationFrame(resume), pauseMillis));
      }
    })();
    return () => stop.abort();
  }, inputs);
  return polled;
}
