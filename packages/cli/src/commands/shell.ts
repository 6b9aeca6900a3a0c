import { randomUUID } from "node:crypto";
import type { Client } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import type { CommonOptions } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { parseDuration } from "../duration.ts";
import { CliError, codeOf, ExitCode, messageOf } from "../errors.ts";
import { onStopSignal } from "../signals.ts";
import { warn } from "../terminal.ts";

interface Options extends CommonOptions {
  backend?: string;
  cwd?: string;
  id?: string;
  session?: string;
  timeout?: number;
}

/** Enter, a tilde and a full stop, as in ssh. */
const LEAVE = "\r~.";
const CTRL_D = Buffer.from("\x04");

export const shell = defineCommand("shell", "open a terminal on a daemon; Enter ~ . leaves it running", [
  "dws shell",
  "dws shell -- vim notes.txt",
  "dws shell --id work",
])
  .argument("[command...]", "what to run in place of bash")
  .option("-b, --backend <id>", "where to open it: sandbox (the default), or an attached daemon's id")
  .option("-C, --cwd <dir>", "the working directory (/workspace)")
  .option("--id <id>", "name the terminal, or attach again to the one of this name")
  .option("-s, --session <name>", "start with this session's working directory and variables")
  .option("-t, --timeout <time>", "end it after this long (12h)", parseDuration)
  .passThroughOptions()
  .action(async (words: string[]) => {
    const options = optionsOf<Options>(shell);
    process.exitCode = await withClient(options, (client) => run(client, words, options)).catch((error: unknown) => {
      if (error instanceof CliError && error.exitCode === ExitCode.usage) throw error;
      throw new CliError(codeOf(error) ?? "INTERNAL", messageOf(error), ExitCode.execFailure);
    });
  });

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Gives what to pass on of each piece of input. A tilde after Enter waits for the next key. */
function watchForLeave(leave: () => void): (keys: Buffer) => Buffer {
  let matched = 1;
  return (keys) => {
    let passed = "";
    for (const key of keys.toString("latin1")) {
      if (matched === 2 && key === LEAVE[2]) {
        leave();
        break;
      }
      if (matched === 2) passed += LEAVE[1];
      matched = key === LEAVE[0] ? 1 : matched === 1 && key === LEAVE[1] ? 2 : 0;
      if (matched < 2) passed += key;
    }
    return Buffer.from(passed, "latin1");
  };
}

async function run(client: Client, words: string[], options: Options): Promise<number> {
  const { backend, cwd, session, timeout: timeoutMs, id = randomUUID() } = options;
  const { stdin: input, stdout: output } = process;
  const command = words.length > 1 ? words.map(quoted).join(" ") : words[0];
  // Loaded late, so that other commands do not pay for the WebSocket client.
  const { TerminalLink } = await import("../client/terminal-link.ts");
  const link = new TerminalLink(
    client,
    { id, backend, cwd, session, command, timeoutMs },
    {
      input,
      output,
      size: () => ({ cols: output.columns || 80, rows: output.rows || 24 }),
      // In the window's title, since a line of text would spoil the screen of a program such as vim.
      onCut: () => output.isTTY && output.write("\x1b]0;dws: the link was cut, and is dialled again\x07"),
    },
  );

  const filter = input.isTTY ? watchForLeave(() => link.leave()) : (keys: Buffer) => keys;
  if (input.isTTY) input.setRawMode(true);
  input.on("data", (keys: Buffer) => link.type(filter(keys))).on("end", () => link.type(CTRL_D));
  output.on("resize", () => link.resize());
  const restoreSignals = onStopSignal(() => link.leave());
  const exitCode = await link.run().finally(() => {
    restoreSignals();
    if (input.isTTY) input.setRawMode(false);
    input.destroy();
  });
  if (exitCode === undefined) warn(`the terminal runs on; attach again with: dws shell --id ${id}`);
  return exitCode ?? 0;
}
