import { onlyOptions, refuse } from "./host.ts";
import { format, inspect } from "./inspect.ts";
import { complete } from "./lacking.ts";
import { process } from "./process.ts";

let indent = "";
const counts = new Map<string, number>();
const timers = new Map<string, number>();

function write(stream: "stdout" | "stderr", args: unknown[]): void {
  const [first] = args;
  const text = args.length === 1 && typeof first === "string" ? first : format(...args);
  process[stream].write(`${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n`);
}

const log = (...args: unknown[]): void => write("stdout", args);
const error = (...args: unknown[]): void => write("stderr", args);
const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

function group(...label: unknown[]): void {
  if (label.length > 0) log(...label);
  indent += "  ";
}

function timeLog(label = "default", ...rest: unknown[]): void {
  const began = timers.get(label);
  if (began === undefined) {
    error(`Warning: No such label '${label}' for console.timeEnd()`);
    return;
  }
  const ms = Date.now() - began;
  log("%s: %s", label, ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(3)}s`, ...rest);
}

function table(data: unknown, only?: string[]): void {
  if (!isObject(data)) {
    log(data);
    return;
  }
  if (data instanceof Map || data instanceof Set) refuse("console.table for a Map or a Set");
  const cell = (value: unknown): string => {
    const depth = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2 ? -1 : 0;
    return inspect(value, { depth, maxArrayLength: 3, breakLength: Infinity });
  };
  const entries = Object.entries(data);
  const keys = only ?? entries.flatMap(([, row]) => (isObject(row) ? Object.keys(row) : []));
  // As keys of an object, those that are numbers come first.
  const columns = Object.keys(Object.fromEntries(keys.map((key) => [key, true])));
  const hasValues = !only && entries.some(([, row]) => !isObject(row));
  const head = ["(index)", ...columns, ...(hasValues ? ["Values"] : [])];
  const rows = entries.map(([index, row]) => [
    index,
    ...columns.map((key) => (isObject(row) && Object.hasOwn(row, key) ? cell(Reflect.get(row, key)) : "")),
    ...(hasValues ? [isObject(row) ? "" : cell(row)] : []),
  ]);
  if (/[\u0300-\u036f\u1100-\uffff]/.test([head, rows].join())) refuse("console.table for wide characters");
  const widths = head.map((title, i) => rows.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), title.length));
  const rule = (left: string, middle: string, right: string) =>
    left + widths.map((n) => "─".repeat(n + 2)).join(middle) + right;
  const line = (row: string[]) => `│ ${row.map((text, i) => text.padEnd(widths[i] ?? 0)).join(" │ ")} │`;
  log([rule("┌", "┬", "┐"), line(head), rule("├", "┼", "┤"), ...rows.map(line), rule("└", "┴", "┘")].join("\n"));
}

export const console = complete("console", {
  log,
  info: log,
  debug: log,
  error,
  warn: error,
  table,
  group,
  groupCollapsed: group,
  groupEnd(): void {
    indent = indent.slice(2);
  },
  dir(value: unknown, options?: object): void {
    onlyOptions(
      "console.dir",
      options,
      "depth colors showHidden maxArrayLength maxStringLength breakLength compact sorted",
    );
    log(inspect(value, options));
  },
  trace: (...args: unknown[]): void => error(new Error(format(...args)).stack?.replace("Error", "Trace")),
  assert(condition: unknown, ...args: unknown[]): void {
    if (!condition) error(args.length > 0 ? `Assertion failed: ${format(...args)}` : "Assertion failed");
  },
  count(label = "default"): void {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default"): void => void counts.delete(label),
  time: (label = "default"): void => void timers.set(label, Date.now()),
  timeLog,
  timeEnd(label = "default"): void {
    timeLog(label);
    timers.delete(label);
  },
  // It does nothing but on a terminal.
  clear(): void {},
});
