/** Turns one result into text. */
import { Refusal } from "../../../process/src/errors.ts";
import { writeJson, writeProperties, writeTable } from "./formats.ts";
import { exploded, lacks, type Node, tooMuch } from "./node.ts";
import { writeYaml, type YamlSettings } from "./write-yaml.ts";

export type Format = "yaml" | "json" | "props" | "csv" | "tsv" | "toml";

export interface Settings extends YamlSettings {
  format: Format;
  /** Whether a scalar is printed as its bare text. */
  unwrap: boolean;
  /** Whether to print `---`. */
  separators: boolean;
}

/** Copies and aliases share their text, so a small document can stand for far more than fits in memory. */
const MAX_CHARS = 16_000_000;
const charsIn = (node: Node): number => node.content.reduce((sum, child) => sum + charsIn(child), node.value.length);

export function encode(given: Node, settings: Settings): string {
  const { format, unwrap, indent } = settings;
  const node = format === "yaml" ? given : exploded(given);
  if (charsIn(node) > MAX_CHARS) throw tooMuch();
  const isBare = node.kind === "scalar" && (unwrap || format === "toml");
  if (isBare && node.flaw?.includes("TOML")) throw new Refusal(node.flaw);
  if (format === "yaml") {
    const leading = node.leading
      .replace(/^[ \t]*---[ \t]*(\n|$)/gm, settings.separators ? "---\n" : "")
      .replace(/[^\n]$/, "$&\n");
    if (isBare) return leading + (node.leading && !node.value ? "" : `${node.value}\n`);
    return leading + writeYaml(node, { ...settings, indent: indent === 0 ? 4 : indent < 2 || indent > 9 ? 2 : indent });
  }
  if (isBare) return `${node.value}\n`;
  if (format === "toml") throw lacks("TOML output but for scalars; add -oy or -oj");
  if (format === "json") return `${writeJson(node, indent)}\n`;
  return format === "props" ? writeProperties(node) : writeTable(node, format === "csv" ? "," : "\t");
}
