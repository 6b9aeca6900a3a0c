import { isDirectory, S_IFCHR, S_IFMT } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { encodeText } from "../../../process/src/text.ts";
import { ARITHMETIC_OPERATORS } from "./arithmetic.ts";
import { COLLECTION_OPERATORS } from "./collections.ts";
import { formatsOf, operandsOf } from "./command.ts";
import { Context } from "./context.ts";
import { parse } from "./expression.ts";
import { readIni } from "./formats/ini.ts";
import { readJson } from "./formats/json.ts";
import { readToml } from "./formats/read-toml.ts";
import { readXml, XML_KEYS } from "./formats/read-xml.ts";
import { readTable } from "./formats/table.ts";
import { lacks, MAX_NODES, type Node, nothing, signatureOf, takeCount, tooMuch } from "./node.ts";
import { PATH_OPERATORS } from "./paths.ts";
import { PATTERN_OPERATORS } from "./patterns.ts";
import { readYaml } from "./read-yaml.ts";
import { STRING_OPERATORS } from "./strings.ts";
import { encode, type Format, type Settings } from "./write.ts";

const VERSION = "yq (https://github.com/mikefarah/yq/) version v4.53.2\n";
const OPERATORS = {
  ...PATH_OPERATORS,
  ...ARITHMETIC_OPERATORS,
  ...COLLECTION_OPERATORS,
  ...STRING_OPERATORS,
  ...PATTERN_OPERATORS,
};
const BOM = "\ufeff";
/** With `eval-all`, every document is held at once. */
const MAX_CHARS_TOGETHER = 5 * MAX_NODES;

/** `-P`. The quotes stay on words that older YAML would read as booleans. */
function prettify(node: Node): void {
  if (node.tag !== "!!str" || !/^(y|yes|n|no|on|off)$/i.test(node.value)) [node.style, node.tagged] = ["", false];
  node.content.forEach(prettify);
}

function read(whole: string, call: Call, settings: Settings, withLeading: boolean): AsyncGenerator<Node, void> {
  const { input, keepLayout, xmlKeys = XML_KEYS } = settings;
  if (input === "xml") return readXml(whole, xmlKeys, call);
  const text = whole.slice(whole.startsWith(BOM) ? 1 : 0).replaceAll("\r\n", "\n");
  if (input === "yaml") return readYaml(text, call, keepLayout, withLeading);
  if (input === "json") return readJson(text, call);
  if (input === "toml") return readToml(text, call);
  return input === "ini" ? readIni(text, call) : readTable(text, input === "csv" ? "," : "\t", call);
}

/** The first operand is the expression, unless it names a file. */
async function expressionAndFiles(call: Call, operands: string[]): Promise<[string | undefined, string[]]> {
  const { args } = call;
  const [first, ...rest] = operands;
  const found =
    first && first.length < 256
      ? await ifPresent(call.files.stat(call.path(first), true, call.process.descriptors))
      : undefined;
  const isFile = first === "-" || (found !== undefined && !isDirectory(found));
  if (isFile && first?.endsWith(".yq")) return [await call.readText(first), rest];
  const file = args.value("from-file");
  const given = file === undefined ? args.value("expression") : (await call.readText(file)).replaceAll("\r\n", "\n");
  return given !== undefined || isFile ? [given, operands] : [first, rest];
}

function settingsOf({ args }: Call, input: Format, format: Format): Settings {
  const indent = args.value("I") ?? "2";
  if (!/^\d\d?$/.test(indent)) throw new ToolError(`invalid argument "${indent}" for "-I, --indent" flag`);
  const wrapping = args.last("r", "wrapScalar");
  if (wrapping === "wrapScalar" && format === "props") throw lacks("quotes in properties");
  return {
    format,
    input,
    xmlKeys: {
      attribute: args.value("xml-attribute-prefix") ?? XML_KEYS.attribute,
      content: args.value("xml-content-name") ?? XML_KEYS.content,
      instruction: args.value("xml-proc-inst-prefix") ?? XML_KEYS.instruction,
      directive: args.value("xml-directive-name") ?? XML_KEYS.directive,
    },
    indent: Number(indent),
    compact: args.has("c"),
    unwrap: wrapping ? wrapping === "r" : format === "yaml" || format === "props",
    separators: format === "yaml" && !args.has("N"),
    keepLayout: args.has("i") && input === "yaml" && format === "yaml" && !args.has("I", "P", "c"),
  };
}

/** Joins the results, with `---` between those of different documents. */
class Printer {
  text = "";
  anyTrue = false;
  private previous: string | undefined;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
  ) {}

  async print(node: Node): Promise<void> {
    const { call, settings } = this;
    if (call.args.has("P")) prettify(node);
    const place = `${node.root.origin?.file ?? 0} ${node.root.origin?.document ?? 0}`;
    const text = encode(node, settings);
    takeCount();
    if (settings.keepLayout && node.kind !== "scalar") await this.verify(node, text);
    if (settings.separators && (this.previous ?? place) !== place && !text.startsWith("---")) this.text += "---\n";
    this.text += text;
    this.previous = place;
    this.anyTrue ||= !node.isNull && !(node.tag === "!!bool" && node.value === "false");
    if (this.text.length > MAX_DATA_BYTES) throw tooLarge("the output");
    if (call.due(20 * text.length)) await call.rest();
  }

  /** A mix of old text and new could read back as other data. Then the file stays as it is. */
  private async verify(node: Node, text: string): Promise<void> {
    const doubt = new Refusal("this shell's yq cannot write this change in a way that reads back the same");
    try {
      const { value } = await readYaml(text, this.call).next();
      if (!value || signatureOf(value) !== signatureOf(node)) throw doubt;
    } catch (error) {
      throw error instanceof ToolError ? doubt : error;
    }
  }
}

/** With `-f`, only the start of the file is YAML. */
function splitFrontMatter(text: string, mode: string | undefined): [yaml: string, rest: string] {
  const end = mode === undefined ? -1 : text.indexOf("\n---");
  return end < 0 ? [text, ""] : [text.slice(0, end + 1), mode === "process" ? text.slice(end + 1) : ""];
}

export async function run(call: Call): Promise<void> {
  const { args } = call;
  if (args.has("V")) return call.print(VERSION);
  const { all, operands } = operandsOf(args);
  const [source, files] = await expressionAndFiles(call, operands);
  const [target = "-"] = files;
  if (args.has("i") && target === "-")
    throw new ToolError("write in place flag only applicable when giving an expression and at least one file");
  if (args.has("n") && files.length > 0) throw new ToolError("cannot pass files in when using null-input flag");
  if (args.has("f") && files.length !== 1) throw lacks("front matter but for one file");
  const hasInput =
    files.length === 0 && !args.has("n") && ((await call.descriptor(0).info()).mode & S_IFMT) !== S_IFCHR;
  if (hasInput) files.push("-");
  if (files.length === 0 && source === undefined) throw lacks("the help that yq prints when it has nothing to do");
  const { input, output } = formatsOf(args, target);
  if (!output && target !== "-") call.warn("with -p and no -o, the output is yaml");
  const settings = settingsOf(call, input, output ?? "yaml");
  const expression = parse(source ?? "");

  const printer = new Printer(call, settings);
  const evaluate = async (nodes: Node[]): Promise<void> => {
    const results = await new Context({ call, operators: OPERATORS, made: 0 }, nodes).evaluate(expression);
    for (const result of results) await printer.print(result);
  };
  const held: Node[] = [];
  let [count, size, first, appendix] = [0, 0, "", ""];
  try {
    for (const [file, name] of files.entries()) {
      const [text, rest] = splitFrontMatter(await call.readText(name), args.value("f"));
      if (file === 0) [first, appendix] = [text, rest];
      size += text.length;
      if (all && size > MAX_CHARS_TOGETHER) throw tooMuch();
      let document = 0;
      for await (const node of read(text, call, settings, !all || file === 0)) {
        node.origin = { file, name, document: document++, together: all };
        count++;
        if (all) held.push(node);
        else await evaluate([node]);
      }
    }
    if (all || count === 0) await evaluate(count > 0 ? held : [nothing("")]);
  } catch (error) {
    // A refusal comes before any output. A failure comes after the earlier documents'.
    if (!args.has("i") && !(error instanceof Refusal)) call.print(printer.text);
    throw error;
  }

  if (!args.has("i")) call.print(printer.text + appendix);
  if (args.has("e") && !printer.anyTrue) throw new ToolError("no matches found");
  if (!args.has("i")) return;
  const usesReturns = settings.keepLayout && first.includes("\r\n");
  if (usesReturns && /(?<!\r)\n/.test(first)) throw lacks("a way to keep line ends of two kinds");
  const mark = settings.keepLayout && first.startsWith(BOM) ? BOM : "";
  await call.files.write(
    call.path(target),
    encodeText(mark + (usesReturns ? printer.text.replaceAll("\n", "\r\n") : printer.text) + appendix),
  );
}
