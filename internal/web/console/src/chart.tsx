import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Column } from "./api";
import { count, timestamp } from "./format";
import type { Row } from "./row";
import { type Plot, type Shape, plotOf } from "./series";

/** These read on light and on dark. There is one for each of maxSeries. */
const colours = ["#6674f0", "#e8890c", "#12a594", "#e5508c", "#3aa8e8", "#a871e6", "#82a823", "#a1887f"];

const axisNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

interface Props {
  rows: Row[];
  columns: Column[];
  shape: Shape;
  theme: string;
}

export function Chart({ rows, columns, shape, theme }: Props) {
  const [measure, setMeasure] = useState(shape.measures[0]!);
  const [pointed, setPointed] = useState<number | null>(null);
  const plot = useMemo(() => plotOf(rows, shape, measure), [rows, measure]);
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot | undefined>(undefined);

  useLayoutEffect(() => {
    const element = box.current!;
    const made = (chart.current = new uPlot(optionsFor(element, plot.series.length, theme, setPointed), dataOf(plot), element));
    const resizing = new ResizeObserver(() => element.clientWidth > 0 && made.setSize({ width: element.clientWidth, height: element.clientHeight }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [plot.series.length, theme]);
  useLayoutEffect(() => chart.current!.setData(dataOf(plot)), [plot]);

  const measureName = columns[measure]!.name;
  const timeName = columns[shape.time]!.name;
  const pointedTime = new Date(plot.times[pointed ?? -1] ?? NaN).toJSON() as string | null;
  return (
    <section class="card chart" aria-label="Chart">
      <header>
        <select aria-label="Measure" value={measure} onChange={(event) => setMeasure(Number(event.currentTarget.value))}>
          {shape.measures.map((i) => (
            <option value={i}>{columns[i]!.name}</option>
          ))}
        </select>
        <span class="muted">
          {pointedTime ? `at ${timestamp(pointedTime.replace(".000", ""))}` : `over ${timeName}`}
          {plot.groups > plot.series.length && ` · ${plot.series.length} of ${count(plot.groups)} groups`}
        </span>
        <ul class="legend end">
          {plot.series.map(({ name, values }, i) => (
            <li>
              <i style={{ background: colours[i] }} />
              <span class="name">{shape.groups.length > 0 ? name : measureName}</span>
              <b>{(pointed === null ? values.findLast((value) => value !== undefined) : values[pointed]) ?? "–"}</b>
            </li>
          ))}
        </ul>
      </header>
      <div class="plot" ref={box} role="img" aria-label={`${measureName} over ${timeName}. The table has the same values.`} />
    </section>
  );
}

function dataOf(plot: Plot): uPlot.AlignedData {
  const number = (text: string | undefined) => (Number.isFinite(Number(text)) ? Number(text) : null);
  return [plot.times, ...plot.series.map(({ values }) => values.map(number))];
}

/** tickLabel gives as much of a time as tells ticks a step apart. */
function tickLabel(millis: number, step: number): string {
  const iso = (new Date(millis).toJSON() as string | null) ?? "";
  if (step >= 86_400_000 || millis % 86_400_000 === 0) return iso.slice(0, 10);
  return iso.slice(11, step >= 60_000 ? 16 : step >= 1000 ? 19 : 23);
}

function optionsFor(element: HTMLElement, series: number, theme: string, onPoint: (index: number | null) => void): uPlot.Options {
  const axis: uPlot.Axis = { stroke: theme === "dark" ? "#98a1b3" : "#626b7d", font: `11px ${getComputedStyle(element).fontFamily}`, ticks: { show: false } };
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    ms: 1,
    padding: [14, 28, 0, 0],
    tzDate: (millis) => uPlot.tzDate(new Date(millis), "Etc/UTC"),
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [(chart) => onPoint(chart.cursor.idx ?? null)] },
    scales: {
      x: { range: (_, min, max) => (min === max ? [min - 5000, max + 5000] : [min, max]) },
      y: { range: (_, min, max) => uPlot.rangeNum(Math.min(min, 0), Math.max(max, 0), 0.1, true) },
    },
    axes: [
      { ...axis, size: 32, space: 90, grid: { show: false }, values: (_, ticks, _axis, _space, step) => ticks.map((tick) => tickLabel(tick, step)) },
      { ...axis, size: 56, grid: { stroke: "#8892a626", width: 1 }, values: (_, ticks) => ticks.map((tick) => axisNumber.format(tick)) },
    ],
    series: [{}, ...colours.slice(0, series).map((stroke) => ({ stroke, width: 1.75, spanGaps: true, points: { size: 5, space: 24, fill: stroke } }))],
  };
}
