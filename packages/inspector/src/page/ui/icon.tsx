import type { JSX } from "preact";

const PATHS = {
  logo: "M3 4h10M6 8h7M6 12h7",
  chevron: "M6 4l4 4-4 4",
  folder: "M2 4.5a1 1 0 011-1h3l1.5 1.5H13a1 1 0 011 1v5.5a1 1 0 01-1 1H3a1 1 0 01-1-1z",
  file: "M4.5 2H9l3.5 3.5V13a1 1 0 01-1 1h-7a1 1 0 01-1-1V3a1 1 0 011-1zM9 2v3.5h3.5",
  link: "M3 12.5V10a4 4 0 014-4h6M10 3l3 3-3 3",
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  spinner: "M8 2.5A5.5 5.5 0 112.5 8",
  pencil: "M3 13l.7-3L11 2.7 13.3 5 6 12.3zM9.5 4.2l2.3 2.3",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 010 7H7",
  flag: "M4 14V2.5h8.5l-2 3 2 3H4",
  warning: "M8 2.5l6 10.5H2zM8 6.7v2.6M8 11.2v.1",
  dot: "M8 6a2 2 0 100 4 2 2 0 000-4z",
  prompt: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.1M5 11h.1",
  chart: "M2.5 2.5v11h11M5 10l3-3.5 2 2 3.5-4",
  plus: "M8 3v10M3 8h10",
  upload: "M8 10.5V2.5M5 5.5l3-3 3 3M3 10.5V13h10v-2.5",
  download: "M8 2.5v8M5 7.5l3 3 3-3M3 10.5V13h10v-2.5",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3l3.2 3.2",
  fork: "M4.5 2.5v11M11.5 2.5v2a4 4 0 01-4 4h-3",
  graph:
    "M4 2.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3zM12 4.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3zM7 10.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3zM5.5 4.4l5 1.2M4.5 5.5l2 5M11 7.2l-3 3.6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
