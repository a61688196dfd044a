import { type Graph, type Query, type Session, call } from "./api";
import { type Polled, usePoll } from "./poll";

/** Rates are in rows a second. They are unknown until a query has been seen twice. */
export interface RatedQuery extends Query {
  rateIn?: number;
  rateOut?: number;
}

/** Overview is all that the user may see on the server. */
export interface Overview extends Graph {
  queries: RatedQuery[];
  session: Session;
  /** The last few graphs, oldest first, over which rates are averaged. */
  recent: Graph[];
}

const samples = 5;

export function useOverview(): Polled<Overview> {
  return usePoll<Overview>(async (signal, previous) => {
    const graph = await call<Graph>("GET", "v1/graph", signal);
    const session = previous?.session ?? (await call<Session>("GET", "v1/session", signal));
    const recent = [...(previous?.recent.slice(1 - samples) ?? []), graph];
    return { ...graph, queries: withRates(graph, previous?.recent[0]), session, recent };
  }, 1000);
}

function withRates(now: Graph, then: Graph | undefined): RatedQuery[] {
  if (!then) return now.queries;
  const seconds = (Date.parse(now.time) - Date.parse(then.time)) / 1000;
  const earlier = new Map(then.queries.map((q) => [q.name, q]));
  return now.queries.map((q) => {
    const old = earlier.get(q.name);
    const rate = (counter: "rows_in" | "rows_out") => (q.state === "running" ? old && Math.max(0, q[counter] - old[counter]) / seconds : 0);
    return { ...q, rateIn: rate("rows_in"), rateOut: rate("rows_out") };
  });
}
