/** A Jupyter notebook as its cells, and an edit of a cell's source that leaves the rest of the JSON as it is. */
import * as z from "zod";
import { withLf } from "../../../core/src/text.ts";
import { shorten } from "../bounds.ts";
import { fromBase64, type Picture, pictureIn } from "../picture.ts";
import { ToolError } from "../tool.ts";
import { type Replacement, replaceIn } from "./replace.ts";

const MAX_OUTPUT_LENGTH = 4000;
const SOURCE = /("source"\s*:\s*)(\[(?:\s*"[^"\\]*(?:\\.[^"\\]*)*"\s*,?)*\s*\]|"[^"\\]*(?:\\.[^"\\]*)*")/g;
const EMBEDDED = /data:(image\/[\w+.-]+);base64,([\w+/=]{64,})/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: tracebacks are coloured
const COLOURS = /\x1b\[[\d;]*m/g;

const text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]);
const bundle = z.record(z.string(), z.unknown());
const Output = z.object({
  output_type: z.string(),
  name: z.string().optional(),
  text: text.optional(),
  data: bundle.optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  traceback: z.array(z.string()).optional(),
});
const Notebook = z.object({
  cells: z.array(
    z.object({
      cell_type: z.string(),
      source: text,
      outputs: z.array(Output).optional(),
      attachments: z.record(z.string(), bundle).nullish(),
    }),
  ),
});
export type Cells = z.infer<typeof Notebook>["cells"];

export const isNotebook = (path: string): boolean => /\.ipynb$/i.test(path);

/** Undefined unless it is a notebook of version 4. */
export function cellsIn(json: string): Cells | undefined {
  try {
    return Notebook.safeParse(JSON.parse(json)).data?.cells;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** The cells as lines to page through, and each picture with the line that stands for it. */
export function showCells(cells: Cells): { text: string; pictures: (Picture & { line: number })[] } {
  const lines: string[] = [];
  const pictures: (Picture & { line: number })[] = [];
  const add = (block: string): void => {
    if (block !== "") for (const line of withLf(block).replace(/\n$/, "").split("\n")) lines.push(line);
  };
  const addPicture = (type: string, base64: string): void => {
    const data = base64.replace(/[\s=]/g, "");
    const found = /^[A-Za-z\d+/]+$/.test(data) && data.length % 4 !== 1 ? pictureIn(fromBase64(data)) : undefined;
    add(`[${found?.about ?? `${type}, which cannot be shown`}]`);
    if (found?.picture) pictures.push({ ...found.picture, line: lines.length });
  };
  const addBundle = (data: Record<string, unknown>): void => {
    const types = Object.keys(data);
    const type = [/^image\/(?!svg)/, /^text\/markdown/, /^text\/plain/].flatMap((kind) =>
      types.filter((one) => kind.test(one)),
    )[0];
    const value = text.safeParse(data[type ?? ""]).data;
    if (type === undefined || value === undefined) add(`[${types.join(", ")}, which is not shown]`);
    else if (type.startsWith("image/")) addPicture(type, value);
    else addOutput(value);
  };
  const addOutput = (value: string): void => {
    const plain = value.replace(COLOURS, "").replace(EMBEDDED, "data:$1;base64,…");
    add(shorten(plain, MAX_OUTPUT_LENGTH));
    if (plain.length > MAX_OUTPUT_LENGTH) add(`[this output has ${plain.length} characters; raw shows all]`);
  };
  for (const [i, { cell_type, source, outputs = [], attachments }] of cells.entries()) {
    add(`[cell ${i + 1}: ${cell_type}]`);
    add(source.replace(EMBEDDED, "data:$1;base64,…"));
    for (const [, type = "", data = ""] of source.matchAll(EMBEDDED)) addPicture(type, data);
    for (const data of Object.values(attachments ?? {})) addBundle(data);
    for (const output of outputs) {
      add(`[output of cell ${i + 1}: ${output.name ?? output.output_type}]`);
      if (output.data) addBundle(output.data);
      else addOutput(output.text ?? (output.traceback?.join("\n") || `${output.ename}: ${output.evalue}`));
    }
  }
  return { text: lines.map((line) => `${line}\n`).join(""), pictures };
}

/** A source in the form and with the indents of the one that it replaces. */
function sourceLike(old: string, source: string): string {
  if (old.startsWith('"')) return JSON.stringify(source);
  const lines = source.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const indent = /^\[(\s*)/.exec(old)?.[1] ?? "";
  const closing = old.slice(old.slice(0, -1).trimEnd().length);
  return lines.length === 0 ? "[]" : `[${lines.map((line) => indent + JSON.stringify(line)).join(",")}${closing}`;
}

/** Undefined if no cell holds `oldText`, which may then be meant for the JSON itself. */
export function replaceInCells(json: string, cells: Cells, edit: Replacement) {
  const holders = cells.flatMap(({ source }, i) => (withLf(source).includes(withLf(edit.oldText)) ? [i] : []));
  if (holders[0] === undefined) return undefined;
  if (holders.length > 1 && !edit.replaceAll) {
    const where = `${edit.path} (cells ${holders
      .slice(0, 10)
      .map((i) => i + 1)
      .join(", ")})`;
    throw new ToolError(
      "SEVERAL_MATCHES",
      `oldText matches in several cells of ${where}. Add text around it, or give replaceAll.`,
    );
  }
  const sources = [...json.matchAll(SOURCE)];
  const wanted = new Set(holders.map((i) => cells[i]?.source));
  const sourceOf = (old: string): string => text.parse(JSON.parse(old));
  if (sources.filter(([, , old = ""]) => wanted.has(sourceOf(old))).length !== holders.length) {
    throw new ToolError(
      "EINVAL",
      `the metadata of ${edit.path} repeats that cell's source; read it with raw, and edit the JSON`,
    );
  }
  let [replaced, line] = [0, 0];
  const changed = json.replace(SOURCE, (whole, key: string, old: string) => {
    if (!wanted.has(sourceOf(old))) return whole;
    const result = replaceIn(sourceOf(old), edit);
    replaced += result.replaced;
    line ||= result.line;
    return key + sourceLike(old, result.text);
  });
  return { text: changed, cell: holders[0] + 1, line, replaced };
}
