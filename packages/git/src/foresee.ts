/** Judges a call from the script's text, for the choice of a backend. */
import { Refusal } from "../../process/src/errors.ts";
import { resolvePath } from "../../process/src/paths.ts";
import { type Foresight, UNKNOWN } from "../../process/src/tool.ts";
import { fromText, toText } from "./bytes.ts";
import { type CommandLine, HOOKS_OF_ANY_CHANGE, parseCommandLine } from "./command-line.ts";
import { Failure } from "./errors.ts";
import { addressOf } from "./remote/address.ts";
import { Config, canonicalKey } from "./store/config.ts";
import { DiskReader } from "./store/disk.ts";
import { checkHooks, checkSettings, checkState, findLayout, readConfig } from "./store/layout.ts";

/** The shell's `$HOME`, unless the script sets another. */
const HOME = "/tmp";

export async function foresee(call: Foresight): Promise<void> {
  const words = call.args.operands;
  try {
    const line = parseCommandLine(words);
    await foreseeRepository(call, line).catch((error: unknown) => {
      // The script may change the repository before this call runs.
      if (!(error instanceof Refusal)) throw error;
      call.doubt(error.message);
    });
  } catch (error) {
    if (error instanceof Refusal && error.message.includes(UNKNOWN)) call.doubt("git's arguments are not known yet");
    // A failure is what real git would give too.
    else if (!(error instanceof Failure)) throw error;
  }
}

async function foreseeRepository(call: Foresight, line: CommandLine): Promise<void> {
  const { name, args, concerns, hooks } = line;
  const usesNetwork = concerns.includes("fetch");
  const cwd = line.directories.reduce((at, step) => resolvePath(at, step), fromText(call.cwd ?? `/${UNKNOWN}`));
  const disk = new DiskReader(call.files);
  const layout = name === "clone" || name === "init" || cwd.includes(UNKNOWN) ? undefined : await findLayout(disk, cwd);
  if (name !== "clone" && cwd.includes(UNKNOWN) && hooks.length > HOOKS_OF_ANY_CHANGE.length) {
    call.doubt("the repository, which may have hooks, is not known yet");
  }
  const files = [`${HOME}/.gitconfig`, ...(layout ? [`${layout.gitDir}/config`] : [])];
  const config = new Config([]);
  for (const file of files) config.entries.push(...(await readConfig(disk, file, HOME)).entries);
  for (const [key, value] of line.settings) config.entries.push([canonicalKey(key) ?? key, value]);
  if (name !== "config") checkSettings(config, ["always", ...concerns]);
  if (layout) {
    checkState(layout, concerns);
    await checkHooks(disk, layout, config, hooks, HOME);
  }
  if (!usesNetwork) return;
  const remotes = config.subsections("remote");
  const [given] = args.operands;
  if (given === undefined && remotes.length === 0) call.doubt("git's remote is not known yet");
  for (const remote of given === undefined ? remotes : [given]) {
    const isUnknownName = name !== "clone" && /^[\w-]+$/.test(remote) && !remotes.includes(remote);
    if (remote.includes(UNKNOWN) || isUnknownName) return call.doubt("git's remote is not known yet");
    const { url, isHttp } = addressOf(config, remote, name === "push");
    if (isHttp && !(await call.allows(toText(`${url}/info/refs`))))
      call.doubt(`this backend's network does not reach ${url}`);
  }
}
