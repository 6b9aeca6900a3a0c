/** Signals by name and by number. */
import { SIGNALS } from "../../../process/src/signals.ts";

const REAL_TIME = Array.from({ length: 31 }, (_, i) =>
  (i < 16 ? `RTMIN+${i}` : `RTMAX-${30 - i}`).replace(/[-+]0$/, ""),
);

/** By number. Linux has no names for 32 and 33. */
export const SIGNAL_NAMES = ["EXIT", ...SIGNALS, "", "", ...REAL_TIME];

export function signalNumber(text: string): number | undefined {
  const name = text.toUpperCase().replace(/^SIG(?!EXIT)/, "");
  const number = /^\s*\+?\d+\s*$/.test(text) ? Number(text) : name ? SIGNAL_NAMES.indexOf(name) : -1;
  return number >= 0 && number < SIGNAL_NAMES.length ? number : undefined;
}

/** As `kill -l` and `trap -l` print it. */
export function signalTable(): string {
  const entries = SIGNAL_NAMES.flatMap((name, number) =>
    name && number ? `${String(number).padStart(2)}) SIG${name}` : [],
  );
  return `${entries.map((entry, i) => entry + (i % 5 === 4 ? "\n" : "\t")).join("")}\n`;
}
