import type { Arguments } from "../../../../process/src/arguments.ts";
import { ToolError } from "../../../../process/src/errors.ts";

export type Style = "normal" | "unified" | "context" | "columns" | "merged";

export interface Settings {
  style: Style;
  context: number;
  horizon: number;
  width: number;
  tabSize: number;
  color: boolean;
  labels: string[];
  /** The strongest of the options that ignore white space. */
  space: "w" | "b" | "Z" | undefined;
}

const STYLES: Record<string, Style> = {
  normal: "normal",
  u: "unified",
  U: "unified",
  unified: "unified",
  c: "context",
  C: "context",
  context: "context",
  y: "columns",
};

function parseCount(text: string, what: string, least = 0): number {
  if (!/^(\s*\+?\d+)?$/.test(text) || Number(text) < least) throw new ToolError(`invalid ${what} '${text}'`);
  return Number(text);
}

export function settingsOf(args: Arguments): Settings {
  const styles = new Set(args.given.flatMap(([key]) => (key.endsWith("-format") ? "merged" : (STYLES[key] ?? []))));
  if (styles.size > 1) throw new ToolError("conflicting output style options");
  const [style = args.has("p") ? "context" : "normal"] = styles;
  const contexts = args.given
    .filter(([key]) => STYLES[key] === "unified" || STYLES[key] === "context")
    .map(([, value]) => parseCount(value ?? "3", "context length"));
  const context = contexts.length > 0 ? Math.max(...contexts) : style === "context" ? 3 : 0;
  const labels = args.values("L");
  if (labels.length > 2) throw new ToolError("too many file label options");
  const color = args.value("color") ?? "auto";
  if (!["never", "always", "auto"].includes(color)) throw new ToolError(`invalid color '${color}'`);
  return {
    style,
    context,
    horizon: Math.max(context, ...args.values("horizon-lines").map((value) => parseCount(value, "horizon length"))),
    width: parseCount(args.value("W") ?? "130", "width", 1),
    tabSize: parseCount(args.value("tabsize") ?? "8", "tabsize", 1),
    color: color === "always",
    labels,
    space: (["w", "b", "Z"] as const).find((key) => args.has(key)),
  };
}
