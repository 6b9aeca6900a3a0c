/** Whether this shell can run all of a script, for `backend: "auto"`. */
import { isFile } from "../../../../dofs/src/model.ts";
import type { Verdict } from "../../../../exec/src/backend.ts";
import { ParseError, parse, REFUSED_VARIABLES, readInvocation } from "../../../../interpreter/src/index.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { type BuiltInMachine, builtInName, runnerOf } from "../../../../process/src/machine.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import type { ShellHost } from "../../../../process/src/protocol.ts";
import { decodeText } from "../../../../process/src/text.ts";
import { UNKNOWN } from "../../../../process/src/tool.ts";
import { isBuiltin, isLiteral, mayChangeFiles, refusalOf } from "./calls.ts";
import { type Step, Steps } from "./steps.ts";

const MAX_SCRIPTS = 100;
const MAX_SCRIPT_BYTES = 512 * 1024;
/** Directories that only a real machine has. */
const SYSTEM_PATH = /(^|=)\/(etc|home|lib|mnt|opt|proc|root|run|sbin|srv|sys|usr(?!\/bin\/\w)|var)(\/|$)/;
const TEMPORARY_PATH = /(?:^|=)(\/tmp\/[^/]+)/;
/** These ask about programs or processes, which a real machine has more of. */
const LOOKS_UP = new Set(["which", "type", "hash"]);

export class Survey {
  verdict: Verdict = "can";
  private readonly functions = new Set<string>();
  private readonly temporary = new Map<string, number>();
  private hasChanged = false;
  private scripts = 0;

  constructor(
    private readonly machine: BuiltInMachine,
    private readonly host: Pick<ShellHost, "allows">,
  ) {}

  async of(script: string, cwd: string): Promise<Verdict> {
    await this.script(script, cwd);
    // Each backend has its own /tmp. A name that comes once is from an earlier command, or for a later one.
    for (const [path, times] of this.temporary) {
      if (times === 1 && (path.includes(UNKNOWN) || !(await ifPresent(this.machine.files.stat(path))))) this.doubt();
    }
    return this.verdict;
  }

  private doubt(): void {
    if (this.verdict === "can") this.verdict = "might";
  }

  private async script(text: string, cwd: string | undefined): Promise<void> {
    if (text.includes(UNKNOWN) || ++this.scripts > MAX_SCRIPTS) return this.doubt();
    let steps: Steps;
    try {
      steps = new Steps(parse(text), cwd);
    } catch (error) {
      if (!(error instanceof ParseError || error instanceof Refusal)) throw error;
      return this.doubt();
    }
    for (const name of steps.functions) this.functions.add(name);
    if (["PATH", ...REFUSED_VARIABLES].some((name) => steps.variables.has(name))) this.doubt();
    for (const step of steps.all) {
      if (this.verdict === "cannot") return;
      for (const word of [...step.argv, ...step.reads, ...step.writes]) this.notePath(word);
      await this.step(step);
      this.hasChanged ||= mayChangeFiles(step);
    }
  }

  private notePath(word: string): void {
    if (SYSTEM_PATH.test(word)) this.doubt();
    const [, path] = TEMPORARY_PATH.exec(word) ?? [];
    if (path) this.temporary.set(path, (this.temporary.get(path) ?? 0) + 1);
  }

  private async step(step: Step): Promise<void> {
    const [word = "", ...words] = step.argv;
    const name = builtInName(word) ?? word;
    if (this.functions.has(word)) return;
    if (name.includes(UNKNOWN)) return this.doubt();
    const tool = isBuiltin(word) ? undefined : this.machine.tools.get(name);
    const started: string[][] = [];
    const refusal = await refusalOf(step, tool, {
      cwd: step.cwd,
      files: this.machine.files,
      allows: (url) => this.host.allows(url),
      runs: (argv) => void started.push(argv),
      doubt: () => this.doubt(),
    });
    if (refusal && !isLiteral(step.argv)) this.doubt();
    else if (refusal || !(tool || isBuiltin(word) || name.includes("/"))) this.verdict = "cannot";
    else if (tool || isBuiltin(word)) await this.inner(name, words, step, started);
    else await this.file(name, step.cwd, (text, bytes) => this.program(name, text, bytes, step));
    for (const argv of started) await this.step({ ...step, argv });
  }

  /** Follows the commands that run other commands. */
  private async inner(name: string, words: string[], step: Step, started: string[][]): Promise<void> {
    const operands = words.slice(
      Math.max(
        0,
        words.findIndex((word) => !word.startsWith("-")),
      ),
    );
    const [first = ""] = operands;
    const read = (path: string) => this.file(path, step.cwd, (text) => this.script(text, step.cwd));
    if (LOOKS_UP.has(name) || (name === "command" && /^-p?[vV]/.test(words[0] ?? ""))) {
      if (!operands.every((one) => isBuiltin(one) || this.functions.has(one) || this.machine.tools.has(one)))
        this.doubt();
    } else if (name === "command" || name === "builtin" || name === "exec") started.push(operands);
    else if (name === "eval") await this.script(words.join(" "), step.cwd);
    else if (name === "trap" && operands.length > 1 && first !== "-") await this.script(first, undefined);
    else if (name === "source" || name === ".") await read(first);
    else if (name === "alias" || (name === "kill" && operands.some((pid) => /^\d+$/.test(pid)))) this.doubt();
    else if (words.some((word) => word.startsWith("PATH="))) this.doubt();
    else if (name === "bash" || name === "sh") {
      const { input, operands: [script = ""] = [] } = invocationOf(words);
      if (input === "c") await this.script(script, step.cwd);
      else if (input === "") await read(script);
      else this.doubt();
    }
  }

  private async program(path: string, text: string, bytes: Uint8Array, step: Step): Promise<void> {
    if (text.startsWith("#!")) await this.step({ ...step, argv: [...runnerOf(path, bytes), ...step.argv] });
    else await this.script(text, step.cwd);
  }

  /** A script in a file can be judged only if it is there now, and nothing before it may change it. */
  private async file(
    name: string,
    cwd: string | undefined,
    judge: (text: string, bytes: Uint8Array) => Promise<void>,
  ): Promise<void> {
    if (this.hasChanged || cwd === undefined || name.includes(UNKNOWN) || ++this.scripts > MAX_SCRIPTS)
      return this.doubt();
    const path = absolutePath(cwd, name);
    try {
      const info = await this.machine.files.stat(path);
      if (!isFile(info) || info.size > MAX_SCRIPT_BYTES) return this.doubt();
      const bytes = await this.machine.files.read(path);
      await judge(decodeText(bytes), bytes);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.doubt();
    }
  }
}

function invocationOf(words: string[]): Partial<ReturnType<typeof readInvocation>> {
  try {
    return readInvocation(words);
  } catch {
    // Whatever is wrong with the options, real bash is the one to say so.
    return {};
  }
}
