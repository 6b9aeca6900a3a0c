import type { Shell } from "../state/shell.ts";

const USUAL = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS";
const POSIX = "real %2R\nuser %2U\nsys %2S";

/** What `time` prints. An isolate cannot read its processor time, so that shows as zero. */
export function timeReport(shell: Shell, posix: boolean, ms: number): string {
  const format = posix ? POSIX : (shell.variables.text("TIMEFORMAT") ?? USUAL);
  const text = format.replace(/%(?:[%P]|(\d?)(l?)([RUS]))/g, (all, digits: string, long: string, which?: string) => {
    if (!which) return all === "%%" ? "%" : "0.00";
    const time = which === "R" ? ms : 0;
    const places = Math.min(3, Number(digits || 3));
    const seconds = ((long ? time % 60_000 : time) / 1000)
      .toFixed(3)
      .slice(0, places === 0 ? -4 : places - 3 || undefined);
    return long ? `${Math.floor(time / 60_000)}m${seconds}s` : seconds;
  });
  return format === "" ? "" : `${text}\n`;
}
