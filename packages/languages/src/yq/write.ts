/** Turns one result into text. */
import { writeIni } from "./formats/ini.ts";
import { writeJson } from "./formats/json.ts";
import { writeProperties } from "./formats/properties.ts";
import { XML_KEYS, type XmlKeys } from "./formats/read-xml.ts";
import { writeTable } from "./formats/table.ts";
import { writeToml } from "./formats/write-toml.ts";
import { writeXml } from "./formats/write-xml.ts";
import { exploded, type Node, tooMuch } from "./node.ts";
import { writeYaml, type YamlSettings } from "./write-yaml.ts";

export type Format = "yaml" | "json" | "props" | "csv" | "tsv" | "toml" | "xml" | "ini";

export interface Settings extends YamlSettings {
  format: Format;
  /** The format that was read. */
  input?: Format;
  xmlKeys?: XmlKeys;
  /** Whether a scalar is printed as its bare text. */
  unwrap: boolean;
  /** Whether to print `---`. */
  separators: boolean;
}

/** Copies and aliases share their text, so a small document can stand for far more than fits in memory. */
const MAX_CHARS = 16_000_000;
const charsIn = (node: Node): number => node.content.reduce((sum, child) => sum + charsIn(child), node.value.length);

export function encode(given: Node, settings: Settings): string {
  const { format, input, unwrap, indent, xmlKeys = XML_KEYS } = settings;
  const node = format === "yaml" ? given : exploded(given);
  if (charsIn(node) > MAX_CHARS) throw tooMuch();
  const isBare = node.kind === "scalar" && (unwrap || format === "toml");
  if (format === "yaml") {
    const leading = node.leading
      .replace(/^[ \t]*---[ \t]*(\n|$)/gm, settings.separators ? "---\n" : "")
      .replace(/[^\n]$/, "$&\n");
    if (isBare) return leading + (node.leading && !node.value ? "" : `${node.value}\n`);
    return leading + writeYaml(node, { ...settings, indent: indent === 0 ? 4 : indent < 2 || indent > 9 ? 2 : indent });
  }
  if (format === "xml") return writeXml(node, { indent, xmlKeys, fromXml: input === "xml" });
  if (isBare) return `${node.value}\n`;
  if (format === "toml") return writeToml(node, input === "toml");
  if (format === "ini") return writeIni(node);
  if (format === "json") return `${writeJson(node, indent)}\n`;
  return format === "props" ? writeProperties(node) : writeTable(node, format === "csv" ? "," : "\t");
}
