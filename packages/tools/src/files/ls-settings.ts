/** What the options of `ls` come to. Many of them override one another, so they are read in order. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import type { TimeKind } from "../../../process/src/files/file-info.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { mapPrintable, quoteWord } from "../../../process/src/quoting.ts";
import { type Instant, millisecondsOf, strftime, zoneOf } from "../../../process/src/time/index.ts";
import { choiceOf, countOf } from "../text/values.ts";
import { blockSizeVariable, defaultBlockSize, FULL_TIME, inBlocksOf, RECENT_MS, type SizeText } from "./attributes.ts";
import { inLocale, quotingStyle } from "./quoting-styles.ts";

export interface LsSettings {
  layout: "long" | "single-column" | "vertical" | "across" | "commas";
  order: "name" | "none" | "time" | "size" | "extension" | "version" | "width";
  time: TimeKind;
  hidden: "none" | "almost-all" | "all";
  indicators: "none" | "slash" | "file-type" | "classify";
  /** 0 for no limit. */
  width: number;
  quote(name: string): string;
  fileSize: SizeText;
  blocks: SizeText;
  timeText(time: Instant): string;
}

const WHEN = ["always", "yes", "force", "never", "no", "none", "auto", "tty", "if-tty"];
const LAYOUTS = ["long", "verbose", "single-column", "vertical", "across", "horizontal", "commas"] as const;
const TIME_WORDS = ["atime", "access", "use", "ctime", "status", "birth", "creation"];
const TIME_STYLES: Record<string, string> = {
  "full-iso": FULL_TIME,
  "long-iso": "%Y-%m-%d %H:%M",
  iso: "%Y-%m-%d \n%m-%d %H:%M",
  locale: "%b %e  %Y\n%b %e %H:%M",
};

/** Options that only set values. */
const FLAGS: Record<string, Partial<LsSettings>> = {
  a: { hidden: "all" },
  A: { hidden: "almost-all" },
  c: { time: "ctime" },
  C: { layout: "vertical" },
  F: { indicators: "classify" },
  "file-type": { indicators: "file-type" },
  "full-time": { layout: "long" },
  g: { layout: "long" },
  l: { layout: "long" },
  m: { layout: "commas" },
  n: { layout: "long" },
  o: { layout: "long" },
  p: { indicators: "slash" },
  S: { order: "size" },
  t: { order: "time" },
  u: { time: "atime" },
  U: { order: "none" },
  v: { order: "version" },
  x: { layout: "across" },
  X: { order: "extension" },
};

/** Output is never a terminal, so "auto" means no. */
const isAlways = (option: string, when = "always"): boolean => WHEN.indexOf(choiceOf(when, option, WHEN)) < 3;

function changeBy(key: string, value: string | undefined, { layout }: LsSettings): Partial<LsSettings> | undefined {
  const choose = <const Word extends string>(words: readonly Word[]): Word => choiceOf(value ?? "", `--${key}`, words);
  switch (key) {
    case "1":
      return layout === "long" ? {} : { layout: "single-column" };
    case "f":
      return { hidden: "all", order: "none", layout: layout === "long" ? "single-column" : layout };
    case "classify":
      return isAlways("--classify", value) ? { indicators: "classify" } : {};
    case "format": {
      const word = choose(LAYOUTS);
      return { layout: word === "verbose" ? "long" : word === "horizontal" ? "across" : word };
    }
    case "indicator-style":
      return { indicators: choose(["none", "slash", "file-type", "classify"]) };
    case "sort":
      return { order: choose(["none", "time", "size", "extension", "version", "width"]) };
    case "time": {
      const place = TIME_WORDS.indexOf(choose(TIME_WORDS));
      if (place > 4) throw new Refusal("this shell does not know when a file was made");
      return { time: place < 3 ? "atime" : "ctime" };
    }
    case "w":
      return { width: countOf(value ?? "", "invalid line width") };
    default:
      return FLAGS[key];
  }
}

function timeTextOf({ args, process: { env } }: Call): LsSettings["timeText"] {
  const given = args.last("full-time", "time-style") === "full-time" ? "full-iso" : args.value("time-style");
  let style = given ?? env.get("TIME_STYLE") ?? "locale";
  if (style.startsWith("posix-")) style = isByteLocale(env) ? "locale" : style.slice("posix-".length);
  const word = style.startsWith("+") ? undefined : Object.keys(TIME_STYLES).filter((name) => name.startsWith(style));
  const formats = (word ? (word.length === 1 ? TIME_STYLES[word[0] ?? ""] : undefined) : style.slice(1))?.split("\n");
  if (!formats || formats.length > 2) throw new ToolError(`invalid argument ${quoteWord(style)} for ‘time style’`);
  const [old = "", recent = old] = formats;
  const zone = zoneOf(env.get("TZ"));
  return (time) => {
    // The host's clock may be a little ahead of this one, which stands still while code runs.
    const age = Date.now() + 1000 - millisecondsOf(time);
    return strftime(age >= 0 && age < RECENT_MS ? recent : old, time, zone);
  };
}

function quoterOf(call: Call): LsSettings["quote"] {
  const { args, process } = call;
  const styles: Record<string, string | undefined> = {
    b: "escape",
    N: "literal",
    Q: "c",
    "quoting-style": args.value("quoting-style"),
  };
  const quote = quotingStyle(
    call,
    styles[args.last(...Object.keys(styles)) ?? ""] ?? process.env.get("QUOTING_STYLE") ?? "literal",
  );
  if (args.last("q", "show-control-chars") !== "q") return quote;
  return (name) => mapPrintable(inLocale(call, quote(name)), String, (run) => "?".repeat([...run].length));
}

export function lsSettings(call: Call): LsSettings {
  const { args, process } = call;
  const sizes: Record<string, string | undefined> = {
    h: "human-readable",
    si: "si",
    "block-size": args.value("block-size"),
  };
  const size = sizes[args.last(...Object.keys(sizes)) ?? ""] ?? blockSizeVariable(call);
  const columns = process.env.get("COLUMNS") ?? "";
  const settings: LsSettings = {
    layout: "single-column",
    order: "name",
    time: "mtime",
    hidden: "none",
    indicators: "none",
    width: /^\d+$/.test(columns) ? Number(columns) : 80,
    quote: quoterOf(call),
    fileSize: inBlocksOf(size ?? "1"),
    blocks: inBlocksOf(size ?? (args.has("k") ? "1024" : defaultBlockSize(call))),
    timeText: () => "",
  };
  for (const [key, value] of args.given) Object.assign(settings, changeBy(key, value, settings));
  if (settings.layout === "long") settings.timeText = timeTextOf(call);
  else if (settings.time !== "mtime" && settings.order === "name") settings.order = "time";
  // With none of these variables, GNU's has no colours to use either.
  const hasColours = ["LS_COLORS", "COLORTERM", "TERM"].some((name) => process.env.get(name));
  if (args.has("color") && isAlways("--color", args.value("color")) && hasColours) {
    throw new Refusal("this shell's ls prints no colours");
  }
  return settings;
}
