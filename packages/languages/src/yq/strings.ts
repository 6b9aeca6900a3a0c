/** The operators on text, and those that read or write a document as text. */
import { Buffer } from "node:buffer";
import { ToolError } from "../../../process/src/errors.ts";
import { decodeText } from "../../../process/src/text.ts";
import { literal } from "./collections.ts";
import { type Context, forEach, type Operator, type Operators } from "./context.ts";
import type { Expression } from "./expression.ts";
import { lacks, Node, nothing, sequence, string, tagOfPlain, textOf, tooMuch } from "./node.ts";
import { readYaml } from "./read-yaml.ts";
import { encode, type Format } from "./write.ts";

const MAX_TEXT = 16_000_000;

const asText = (node: Node, format: Format, indent = 2): string =>
  encode(node, { format, indent, compact: false, keepLayout: false, unwrap: format !== "json", separators: true });
const chomp = (text: string): string => text.replace(/(?<!\n)\n+$/, "");
const shown = (node: Node): string => (node.kind === "scalar" ? node.value : chomp(asText(node, "yaml")));

const reworded = (verb: string, change: (text: string) => string): Operator =>
  forEach((node, context) =>
    Object.assign(node.replacedBy(new Node("scalar", node.tag, context.held(change(textOf(node, verb))))), {
      style: node.style,
    }),
  );

/** Go changes one letter to one letter. */
const eachLetter = (change: (letter: string) => string) => (text: string) =>
  text.replace(/[a-zA-Z]+|[^\0-\x7f]/gu, (letters) =>
    change(letters).length === letters.length ? change(letters) : letters,
  );

const encoder = (write: (node: Node, indent: number) => string): Operator =>
  forEach((node, context, { text }) => node.replacedBy(string(context.held(write(node, Number(text || 2))))));

async function documentsIn(text: string, { call }: Context, withLeading = true): Promise<Node[]> {
  const documents: Node[] = [];
  for await (const document of readYaml(text.replaceAll("\r\n", "\n"), call, false, withLeading))
    documents.push(document);
  return documents;
}

const decoder = forEach(async (node, context) => {
  const [document] = await documentsIn(node.value, context);
  if (!document) throw new ToolError("EOF");
  // yq remembers that the text had no line end, and leaves it out when it encodes the result again.
  return node.replacedBy(Object.assign(document, { decodedFrom: node.value }));
});

const reencoded = (format: Format): Operator =>
  encoder((node, indent) => {
    const text = asText(node, format, indent);
    const original = Reflect.get(node, "decodedFrom");
    return (format === "json" && indent === 0) || (typeof original === "string" && !original.endsWith("\n"))
      ? chomp(text)
      : text;
  });

const load = forEach(async (node, context, { operator, operands: [file] }) => {
  const name = (await context.on(node).readOnly.first(file))?.value;
  if (name === undefined) throw new ToolError("filename expression returned nil");
  const text = context.held(await context.call.readText(name));
  if (operator === "loadstr") return string(text);
  const documents = await documentsIn(text, context, false);
  return documents.length > 1 ? sequence(documents) : (documents[0] ?? nothing(""));
});

const argumentOf = async (context: Context, { operands: [argument] }: Expression): Promise<string> =>
  (await context.readOnly.first(argument))?.value ?? "";

export const STRING_OPERATORS: Operators = {
  text: (_context, { text }) => [string(text)],
  string: literal(async (context, { operands }) => {
    const parts = await context.each(operands, (part) => context.first(part));
    return string(context.held(parts.map(shown).join("")));
  }),
  strenv: ({ call }, { text }) => [string(call.process.env.get(text) ?? "")],
  async env(context, { text }) {
    const [document] = await documentsIn(context.call.process.env.get(text) ?? "", context);
    if (!document) throw new ToolError(`value for env variable '${text}' not provided in env()`);
    return [document];
  },
  trim: reworded("trim", (text) => text.trim()),
  upcase: reworded(
    "change case with",
    eachLetter((letters) => letters.toUpperCase()),
  ),
  downcase: reworded(
    "change case with",
    eachLetter((letters) => letters.toLowerCase()),
  ),
  tostring: forEach((node, context) =>
    Object.assign(node.replacedBy(string(context.held(shown(node)))), { style: node.tag === "!!str" ? "" : "double" }),
  ),
  tonumber: forEach((node) => {
    const tag = tagOfPlain(node.value);
    if (node.kind === "scalar" && /^!!(int|float)$/.test(node.tag)) return node;
    if (node.kind !== "scalar" || !/^!!(int|float)$/.test(tag))
      throw new ToolError(`cannot convert '${node.value}' to a number`);
    return node.replacedBy(new Node("scalar", /^\d+$/.test(node.value) ? "!!int" : tag, node.value));
  }),
  async join(context, expression) {
    const separator = await argumentOf(context, expression);
    return context.each(context.nodes, (node) => {
      if (node.kind !== "seq") throw new ToolError(`cannot join with ${node.tag}, can only join arrays of scalars`);
      if (node.content.reduce((size, { value }) => size + value.length + separator.length, 0) > MAX_TEXT)
        throw tooMuch();
      return node.replacedBy(
        string(context.held(node.content.map((item) => (item.isNull ? "" : item.value)).join(separator))),
      );
    });
  },
  async split(context, expression) {
    const separator = await argumentOf(context, expression);
    return context.each(context.nodes, (node) => {
      if (node.isNull) return undefined;
      const text = textOf(node, "split");
      return node.replacedBy(
        new Node("seq", "!!seq").adopt((text && separator ? text.split(separator) : [...text]).map(string)),
      );
    });
  },
  async error(context, expression) {
    throw new ToolError((await argumentOf(context, expression)) || "aborted");
  },
  load,
  loadstr: load,
  fromyaml: decoder,
  fromjson: decoder,
  toyaml: reencoded("yaml"),
  "@yaml": reencoded("yaml"),
  tojson: reencoded("json"),
  toprops: reencoded("props"),
  "@json": encoder((node) => chomp(asText(node, "json", 0))),
  "@csv": encoder((node) => chomp(asText(node, "csv"))),
  "@tsv": encoder((node) => chomp(asText(node, "tsv"))),
  "@base64": encoder((node) => Buffer.from(textOf(node, "encode")).toString("base64")),
  "@base64d": encoder(({ value }) => {
    if (!/^[A-Za-z0-9+/]*={0,2}$/.test(value.trim())) throw lacks("a decoder for this base64");
    return decodeText(Buffer.from(value, "base64"));
  }),
  "@sh": encoder((node) =>
    textOf(node, "encode").replace(/'|[^\w@%+=:,./'-][^']*/g, (part) => (part === "'" ? "\\'" : `'${part}'`)),
  ),
  "@urid": encoder(({ value }) => {
    if (/%(?![\da-fA-F]{2})/.test(value)) throw new ToolError("invalid URL escape");
    const bytes = (escapes: string): string => decodeText(Buffer.from(escapes.replaceAll("%", ""), "hex"));
    return value.replaceAll("+", " ").replace(/%..(?:%..)*/g, bytes);
  }),
  "@uri": encoder((node) =>
    new URLSearchParams([["", textOf(node, "encode")]])
      .toString()
      .slice(1)
      .replaceAll("*", "%2A")
      .replaceAll("%7E", "~"),
  ),
};
