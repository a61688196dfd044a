// The graph of relations and the queries between them.
import { Graph, layout } from "@dagrejs/dagre";
import { useMemo } from "preact/hooks";
import type { Query, Relation } from "./api";
import { count, rate } from "./format";
import type { Overview } from "./overview";
import { Empty, KindIcon, State, queryLink } from "./parts";

interface Point {
  x: number;
  y: number;
}

const relationSize = { width: 212, height: 60 };
const querySize = { width: 244, height: 68 };
/** A wide graph shrinks to fit, as far as it stays legible, and then scrolls. */
const leastZoom = 0.7;

// A query usually has its target's name.
const relationID = (name: string) => `r:${name}`;
const queryID = (name: string) => `q:${name}`;

/** relationsOf adds those that queries read but the server does not list, such as chronos.rejects. */
function relationsOf({ relations, queries }: Overview): Relation[] {
  const listed = new Set(relations.map((r) => r.name));
  const others = [...new Set(queries.flatMap((q) => [...q.sources, q.target]))].filter((name) => !listed.has(name));
  return [...relations, ...others.map((name) => ({ name, kind: "stream", connector: "system", columns: [] }))];
}

function arrange(relations: Relation[], { queries }: Overview): Graph {
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: 96, nodesep: 28, marginx: 24, marginy: 24 });
  for (const r of relations) graph.setNode(relationID(r.name), { ...relationSize });
  // Fewer edges cross if each query starts out level with its sources.
  const places = new Map(relations.map((r, i) => [r.name, i]));
  const level = ({ sources }: Query) => sources.reduce((sum, name) => sum + places.get(name)! / sources.length, 0);
  for (const q of queries.toSorted((a, b) => level(a) - level(b))) {
    graph.setNode(queryID(q.name), { ...querySize });
    for (const source of q.sources) graph.setEdge(relationID(source), queryID(q.name), {});
    graph.setEdge(queryID(q.name), relationID(q.target), {});
  }
  layout(graph);
  return graph;
}

/** curve runs from one node's right side to another's left, by way of the points that keep a long edge clear of nodes. */
function curve(graph: Graph, from: string, to: string): string {
  const [a, b] = [graph.node(from), graph.node(to)];
  const between: Point[] = graph.edge(from, to).points.slice(2, -2);
  const points = [{ x: a.x + a.width / 2, y: a.y }, ...between, { x: b.x - b.width / 2 - 7, y: b.y }];
  return points
    .map(({ x, y }, i) => {
      const last = points[i - 1];
      return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join("");
}

export function GraphView({ overview, follow }: { overview: Overview; follow(relation: Relation): void }) {
  const { queries } = overview;
  const relations = relationsOf(overview);
  const topology = JSON.stringify([relations.map((r) => r.name), queries.map((q) => [q.name, q.sources, q.target])]);
  const graph = useMemo(() => arrange(relations, overview), [topology]);
  if (relations.length === 0) {
    return (
      <Empty title="No streams or tables yet">
        Create one in the <a href="#editor">editor</a>, and it will appear here with the queries that read it.
      </Empty>
    );
  }
  const { width = 0, height } = graph.graph();
  const zoom = Math.min(1, Math.max(leastZoom, innerWidth / width));
  const place = (id: string) => {
    const { x, y, width, height } = graph.node(id);
    return { left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` };
  };
  const edge = (from: string, to: string, perSecond: number | undefined) => <path class={perSecond ? "edge flowing" : "edge"} d={curve(graph, from, to)} marker-end="url(#arrow)" />;
  return (
    <div class="graph">
      <div class="sheet" style={{ width: `${width}px`, height: `${height}px`, zoom }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
            <path d="M0 0 8 4 0 8z" />
          </marker>
          {queries.map((q) => [...q.sources.map((source) => edge(relationID(source), queryID(q.name), q.rateIn)), edge(queryID(q.name), relationID(q.target), q.rateOut)])}
        </svg>
        {relations.map((r) => (
          <button key={relationID(r.name)} class="node relation" style={place(relationID(r.name))} title={`Follow the rows of ${r.name}`} onClick={() => follow(r)}>
            <KindIcon kind={r.kind} />
            <strong class="name">{r.name}</strong>
            <span class="name muted">{[r.kind, r.connector].filter(Boolean).join(" · ")}</span>
          </button>
        ))}
        {queries.map((q) => (
          <a key={queryID(q.name)} class="node query" style={place(queryID(q.name))} href={queryLink(q.name)} title={`${q.name}: from ${q.sources.join(", ")} to ${q.target}`}>
            <strong class="name">{q.name}</strong>
            <State state={q.state} />
            <span class="muted rates">
              <b>{rate(q.rateIn)}</b> in <b>{rate(q.rateOut)}</b> out
            </span>
            {q.rows_rejected > 0 && <span class="rejected">{count(q.rows_rejected)} rejected</span>}
          </a>
        ))}
      </div>
    </div>
  );
}
