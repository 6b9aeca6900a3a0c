import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get } from "../routes.ts";
import { useProjection, useVersion } from "../session.ts";
import { formatBytes, formatCount, formatTime } from "../text.ts";
import { useLoaded, usePolls, useSize } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";

const HEIGHT = 190;
const MARGIN = { left: 68, right: 10, top: 10, bottom: 24 };
/** With a single point, the chart still spans this long. */
const LEAST_SPAN_MS = 1000;

interface ChartProps {
  title: string;
  points: { time: number; value: number }[];
  /** 1024 for bytes, so that the axis has round numbers in their units. */
  base: number;
  format(value: number): string;
}

/** The least round number, with a whole half, that is not below the value. */
function ceiling(value: number, base: number): number {
  const unit = base ** Math.floor(Math.log(Math.max(1, value)) / Math.log(base));
  const steps = [2, 4, 6, 10, 20, 40, 60, 100, 200, 400, 600, base];
  return unit * (steps.find((step) => step * unit >= value) ?? base);
}

function Chart({ title, points, base, format }: ChartProps): JSX.Element {
  const [box, { width }] = useSize<HTMLElement>();
  const [pointer, setPointer] = useState<number>();
  const start = points[0]?.time ?? 0;
  const end = Math.max(start + LEAST_SPAN_MS, points.at(-1)?.time ?? 0);
  const most = ceiling(Math.max(...points.map(({ value }) => value)), base);
  const [right, bottom] = [Math.max(width - MARGIN.right, MARGIN.left), HEIGHT - MARGIN.bottom];
  // The last value holds until now, so it gets the last twentieth.
  const x = (time: number): number => MARGIN.left + ((time - start) / (end - start)) * (right - MARGIN.left) * 0.95;
  const y = (value: number): number => bottom - (value / most) * (bottom - MARGIN.top);
  const line = `${points.map(({ time, value }, i) => (i ? `H${x(time)}V${y(value)}` : `M${x(time)} ${y(value)}`)).join("")}H${right}`;
  const picked = points.findLast(({ time }) => x(time) <= (pointer ?? width)) ?? points[0];
  return (
    <figure ref={box} class="chart">
      <figcaption>
        <h3>{title}</h3>
        <span class="muted">{picked && `${format(picked.value)} at ${formatTime(picked.time)}`}</span>
      </figcaption>
      <svg
        role="img"
        aria-label={`${title} over time`}
        height={HEIGHT}
        onPointerMove={(event) => setPointer(event.clientX - event.currentTarget.getBoundingClientRect().left)}
        onPointerLeave={() => setPointer(undefined)}
      >
        {[0, most / 2, most].map((value) => (
          <g key={value}>
            <path class="grid" d={`M${MARGIN.left} ${y(value)}H${right}`} />
            <text x={MARGIN.left - 8} y={y(value) + 4} text-anchor="end">
              {format(value)}
            </text>
          </g>
        ))}
        <path class="area" d={`${line}V${bottom}H${MARGIN.left}z`} />
        <path class="curve" d={line} />
        {picked && <circle cx={x(picked.time)} cy={y(picked.value)} r="3.5" />}
        <text x={MARGIN.left} y={HEIGHT - 4}>
          {formatTime(start)}
        </text>
        {points.length > 1 && (
          <text x={x(end)} y={HEIGHT - 4} text-anchor="end">
            {formatTime(end)}
          </text>
        )}
      </svg>
    </figure>
  );
}

export function Storage(): JSX.Element {
  const usage = useProjection("usage");
  const points = useProjection("storage")?.points;
  // A collection changes the database's size, and logs no event.
  const version = `${useVersion()} ${usePolls(true)}`;
  const status = useLoaded(() => get<{ databaseBytes: number; maxBytes: number }>("/status"), version).value;
  if (!usage || !points) return <Pending />;
  const series = (name: "bytes" | "files"): ChartProps["points"] =>
    points.map((p) => ({ time: p.time, value: p[name] }));
  const figures = [
    ["Files", formatCount(usage.files), "regular files"],
    ["Content", formatBytes(usage.bytes), "the sum of their sizes"],
    [
      "Database",
      status ? formatBytes(status.databaseBytes) : "…",
      status && `of ${formatBytes(status.maxBytes)}, with history`,
    ],
  ];
  return (
    <section class="scroller sheet" aria-label="Storage">
      <dl class="figures">
        {figures.map(([name, value, detail]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
            <dd class="muted">{detail}</dd>
          </div>
        ))}
      </dl>
      {points.some(({ files }) => files > 0) ? (
        <>
          <Chart title="Content" points={series("bytes")} base={1024} format={formatBytes} />
          <Chart title="Files" points={series("files")} base={1000} format={formatCount} />
        </>
      ) : (
        <Empty icon="chart" title="Nothing is stored yet">
          The workspace's size over time is drawn here from its first file on.
        </Empty>
      )}
    </section>
  );
}
