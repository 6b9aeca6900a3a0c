/** How values read on the page. */

/** Controls, bytes that are not UTF-8, and the marks that reorder text. */
const HIDDEN = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

function spell(char: string): string {
  const unit = char.charCodeAt(0);
  const isByte = unit < 0x100 || (unit >= 0xdc80 && unit <= 0xdcff);
  return isByte ? `\\x${(unit & 0xff).toString(16).padStart(2, "0")}` : `\\u${unit.toString(16)}`;
}

/** One line, with what would be invisible spelled out. */
export const printable = (text: string): string => text.replace(HIDDEN, spell);

/** The same, but tabs and line ends stay. */
export const printableLines = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(HIDDEN, (char) => (char === "\n" || char === "\t" ? char : spell(char)));

const GRAPHEMES = new Intl.Segmenter();
/** Longer than any character that a font draws as one. */
const LOOK_AHEAD = 32;

/** At most `length` code units of it, and only whole characters, with their accents. */
export function startOf(text: string, length: number): string {
  if (text.length <= length) return text;
  return text.slice(0, GRAPHEMES.segment(text.slice(0, length + LOOK_AHEAD)).containing(length)?.index);
}

export const shortPath = (path: string): string => printable(path.replace(/^\/workspace\//, ""));

export const formatCount = (count: number): string => count.toLocaleString("en");

export const plural = (count: number, noun: string, nouns = `${noun}s`): string =>
  `${formatCount(count)} ${count === 1 ? noun : nouns}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0
    ? `${Math.round(bytes)} B`
    : `${Number((bytes / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor((ms % 60_000) / 1000)} s`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export function formatTime(ms: number): string {
  return (new Date(ms).toDateString() === new Date().toDateString() ? CLOCK : DAY).format(ms);
}

export function commandText(command: string | string[]): string {
  const quote = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return typeof command === "string" ? command : command.map(quote).join(" ");
}
