import { isUtf8 } from "node:buffer";
import { Bash, type CommandName, InMemoryFs } from "just-bash";
import { isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { MIB } from "../../../process/src/protocol.ts";
import { decodeText } from "../../../process/src/text.ts";

/** These tools cannot rest, so only the size of their input bounds the time that they hold the thread. */
const MAX_INPUT_BYTES = 4 * MIB;

/** Runs the tool on copies of the files that its words name, and then stores the files that it wrote. */
export async function run(call: Call): Promise<number> {
  const { operands } = call.args;
  let room = MAX_INPUT_BYTES;
  const read = async (operand: string): Promise<string> => {
    const bytes = await call.readAll(operand);
    room -= bytes.length;
    if (room < 0) throw new Refusal(`this shell gives it at most ${MAX_INPUT_BYTES / MIB} MiB`);
    if (!isUtf8(bytes)) throw new Refusal(`${operand} is not UTF-8; convert it with iconv`);
    return decodeText(bytes).replace(/^\ufeff/, "");
  };

  const fs = new InMemoryFs();
  const bash = new Bash({ fs, cwd: call.process.cwd, commands: [call.name as CommandName], defenseInDepth: false });
  let hasFile = false;
  for (const word of operands) {
    const info = await ifPresent(call.files.stat(call.path(word)));
    if (!info || !(isFile(info) || word.startsWith("/dev/"))) continue;
    await fs.writeFile(fs.resolvePath(call.process.cwd, word), await read(word));
    hasFile = true;
  }
  const needsInput = operands.includes("-") || !(hasFile || operands.includes("--help"));
  const stdin = needsInput ? await read("-") : "";

  const written = new Set<string>();
  const writeFile = fs.writeFile.bind(fs);
  fs.writeFile = (path, ...rest) => {
    written.add(path);
    return writeFile(path, ...rest);
  };
  const { stdout, stderr, exitCode } = await bash.exec(call.name, { args: operands, stdin });
  for (const path of written) {
    await call.files.makeDirectories(splitPath(path)[0]);
    await call.files.write(path, await fs.readFileBuffer(path));
  }
  call.print(stdout);
  call.print(stderr, 2);
  return exitCode;
}
