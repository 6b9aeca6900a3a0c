/** What yq's command line asks for. */
import type { Arguments } from "../../../process/src/arguments.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { parse } from "./expression.ts";
import { lacks } from "./node.ts";
import type { Format } from "./write.ts";

const FORMATS: Record<string, Format> = {
  yaml: "yaml",
  yml: "yaml",
  y: "yaml",
  json: "json",
  j: "json",
  props: "props",
  properties: "props",
  p: "props",
  csv: "csv",
  c: "csv",
  tsv: "tsv",
  t: "tsv",
  toml: "toml",
  xml: "xml",
  x: "xml",
  ini: "ini",
  i: "ini",
};
const OTHER_FORMATS = /^(kyaml|ky|base64|uri|hcl|h|tf|lua|l|shell|s|sh)$/;

export function operandsOf(args: Arguments): { all: boolean; operands: string[] } {
  const [first = ""] = args.operands;
  if (/^(help|completion|shell-completion)$/.test(first)) throw lacks(`the command ${first}`);
  return {
    all: /^(ea|eval-all)$/.test(first),
    operands: args.operands.slice(/^(e|ea|eval|eval-all)$/.test(first) ? 1 : 0),
  };
}

function formatNamed(name: string): Format | undefined {
  if (OTHER_FORMATS.test(name)) throw lacks(`the format ${name}`);
  return Object.hasOwn(FORMATS, name) ? FORMATS[name] : undefined;
}

/** The first file's ending chooses both formats, unless `-p` is given. */
export function formatsOf(args: Arguments, firstFile = ""): { input: Format; output: Format | undefined } {
  const [input, output] = [args.value("p"), args.has("j") ? "json" : args.value("o")].map((name = "auto") => {
    if (name === "auto" || name === "a") return undefined;
    const format = formatNamed(name);
    if (!format) throw new ToolError(`unknown format '${name}'`);
    return format;
  });
  const guessed = input ?? formatNamed(/\.([^./]*)$/.exec(firstFile)?.[1]?.toLowerCase() ?? "") ?? "yaml";
  if (guessed === "props") throw lacks("a reader for properties");
  return { input: guessed, output: output ?? (input ? undefined : guessed) };
}

export function foresee({ args, doubt }: Foresight): void {
  const [first = ".", second] = operandsOf(args).operands;
  try {
    if (!args.given.some(([, value]) => value?.includes(UNKNOWN)))
      formatsOf(args, second ?? (first.startsWith(".") ? "" : first));
    if (first.includes(UNKNOWN) || args.has("from-file")) doubt("its expression is not known yet");
    else if (second !== undefined || !/^[\w./-]+$/.test(first)) parse(args.value("expression") ?? first);
  } catch (error) {
    // The real yq fails on these too.
    if (!(error instanceof ToolError)) throw error;
  }
}
