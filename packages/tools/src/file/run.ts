import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import { MAX_PREFETCHED_FILE_BYTES } from "../../../process/src/protocol.ts";
import { mapPrintable } from "../../../process/src/quoting.ts";
import { concat, encodeText } from "../../../process/src/text.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { columnsOf } from "../text/characters.ts";
import { type Identity, identify, SAMPLE_BYTES } from "./identify.ts";

const SPECIAL_BITS = { setuid: 0o4000, setgid: 0o2000, sticky: 0o1000 };
const TAIL_BYTES = 4;

const printable = (name: string): string =>
  mapPrintable(
    name,
    (run) => run,
    (run) => Array.from(encodeText(run), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join(""),
  );

const widthOf = (text: string): number => [...text].reduce((sum, each) => sum + columnsOf(each.codePointAt(0) ?? 0), 0);

/** What the options ask for. */
function answer(args: Arguments, name: string, { words, type, charset }: Identity): string {
  const [wantsType, wantsCharset] = [args.has("i", "mime-type"), args.has("i", "mime-encoding")];
  if (wantsCharset && !wantsType) return charset;
  const found = wantsType ? type : words;
  if (found === undefined) throw new Refusal(`${name}: this shell cannot be sure what real file would call it`);
  return wantsCharset ? `${found}; charset=${charset}` : found;
}

async function contentOf(call: Call, name: string): Promise<Identity> {
  const file = await call.open(name);
  try {
    const pieces: Uint8Array[] = [];
    let size = 0;
    for await (const piece of call.pieces(file)) {
      pieces.push(piece);
      size += piece.length;
      if (size >= SAMPLE_BYTES) break;
    }
    const bytes = concat(pieces).subarray(0, SAMPLE_BYTES);
    let tail = file.seekable ? bytes : undefined;
    if (tail && size >= SAMPLE_BYTES) {
      file.seek((await file.info()).size - TAIL_BYTES);
      tail = await call.read(file);
    }
    if (call.due(100_000 + bytes.length)) await call.rest();
    return identify(bytes, tail?.subarray(-TAIL_BYTES));
  } finally {
    await file.release();
  }
}

async function describe(call: Call, name: string): Promise<string> {
  const { args, files } = call;
  if (name === "-") return answer(args, name, await contentOf(call, name));
  const path = call.path(name);
  const info = await files.stat(path, args.last("L", "h") === "L");
  const inode = (words: string, type: string): Identity => ({ words, type: `inode/${type}`, charset: "binary" });
  let identity: Identity;
  if (isSymlink(info)) {
    const broken = !(await ifPresent(files.stat(path)));
    if (broken && args.has("i")) return "inode/symlink";
    identity = inode(`${broken ? "broken " : ""}symbolic link to ${printable(info.target ?? "")}`, "symlink");
  } else if (isDirectory(info)) identity = inode("directory", "directory");
  else if (path === "/dev/null") identity = inode("character special (1/3)", "chardevice");
  else if (!isFile(info) || /^(\/usr)?\/bin\//.test(path))
    throw new Refusal(`${name} is built into this shell, and is no real file`);
  else identity = info.size === 0 ? inode("empty", "x-empty") : await contentOf(call, name);
  const bits = Object.entries(SPECIAL_BITS).flatMap(([word, bit]) => (info.mode & bit ? word : []));
  const lead = bits.length === 0 ? "" : `${bits.join(", ")}${isFile(info) && info.size > 0 ? "" : ","} `;
  return answer(args, name, { ...identity, words: identity.words && lead + identity.words });
}

export async function run(call: Call): Promise<void> {
  const { args } = call;
  if (args.operands.length === 0) throw new ToolError("missing operand");
  const width = args.operands.reduce((most, name) => Math.max(most, widthOf(printable(name))), 0);
  // Nothing is printed until all are known, since any of them may be refused.
  let report = "";
  for (const name of args.operands) {
    const description = await describe(call, name).catch((error) => {
      if (error instanceof FileError) return `cannot open \`${printable(name)}' (${error.reason})`;
      throw error;
    });
    const padding = " ".repeat(args.has("N") ? 0 : width - widthOf(printable(name)));
    const label = `${name === "-" ? "/dev/stdin" : printable(name)}${args.value("F") ?? ":"}${padding} `;
    report += `${args.has("b") ? "" : label}${description}\n`;
    if (call.due(500)) await call.rest();
  }
  call.print(report);
}

export async function foresee({ args, cwd, files, doubt }: Foresight): Promise<void> {
  if (args.has("mime-encoding") && !args.has("i", "mime-type")) return;
  const unsure = "it may meet a kind of file that this shell does not know";
  if (args.operands.length > 20) return doubt(unsure);
  for (const name of args.operands) {
    const path = cwd === undefined || name.includes(UNKNOWN) ? undefined : absolutePath(cwd, name);
    const info = path && (await ifPresent(files.stat(path)));
    if (!path || !info || info.size > MAX_PREFETCHED_FILE_BYTES) return doubt(unsure);
    if (!isFile(info)) continue;
    const bytes = await files.read(path);
    const { words, type } = identify(bytes, bytes.subarray(-TAIL_BYTES));
    if ((args.has("i", "mime-type") ? type : words) === undefined) return doubt(unsure);
  }
}
