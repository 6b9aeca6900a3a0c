import { isFile } from "../../dofs/src/model.ts";
import { Arguments } from "./arguments.ts";
import { Call } from "./call.ts";
import { Killed, Refusal, ToolError } from "./errors.ts";
import { FileError, ifPresent } from "./files/file-error.ts";
import { Files } from "./files/files.ts";
import { Pace } from "./pace.ts";
import { absolutePath, joinPath } from "./paths.ts";
import type { Machine, Process } from "./process.ts";
import type { FileHost, Job, ShellHost } from "./protocol.ts";
import { SIGKILL, SignalSender } from "./signals.ts";
import { decodeText } from "./text.ts";
import type { Tool } from "./tool.ts";
import { Trail } from "./trail.ts";

export const DEFAULT_PATH = "/usr/bin:/bin";
const MAX_DEPTH = 200;
const UNITS_TO_START = 2000;
const UNITS_TO_CALL_HOST = 40_000;
const NO_ARGUMENTS = new Arguments([], { options: [] });

/** The name of the tool at a path in /bin or /usr/bin. */
export const builtInName = (path: string): string | undefined => /^(?:\/usr)?\/bin\/([^/]+)$/.exec(path)?.[1];

/** Finds and starts the programs of one command. */
export class BuiltInMachine implements Machine {
  readonly files: Files;
  readonly pace: Pace;
  readonly request: Machine["request"];
  /** To the command's first program. */
  readonly signals = new SignalSender();
  private readonly trail = new Trail();
  private catchesSignals = false;

  /** `tools` is sorted by name. */
  constructor(
    readonly tools: ReadonlyMap<string, Tool>,
    private readonly host: ShellHost,
    private readonly job: Job,
  ) {
    this.pace = new Pace(() => this.files.remote.distrust());
    // Waiting for the host is no rest: within one workerd process, calls to and fro keep timers and sockets waiting.
    const files: FileHost["files"] = async (...call) => {
      if (this.pace.due(UNITS_TO_CALL_HOST)) await this.pace.pause();
      return host.files(...call);
    };
    this.files = new Files({ files }, [...tools.keys()]);
    this.request = job.network ? (request) => host.request(request) : undefined;
  }

  get advice(): string {
    return `${this.job.advice}\n${this.trail.describe()}`;
  }

  onCommand(text: string): void {
    this.trail.add(text);
  }

  catchSignals(): void {
    if (this.catchesSignals) return;
    this.catchesSignals = true;
    const pass = async (): Promise<void> => {
      for (let signal = await this.host.nextSignal(); signal; signal = await this.host.nextSignal()) {
        this.signals.send(signal);
      }
    };
    // The call fails only when the host is gone.
    pass().catch(() => this.signals.send(SIGKILL));
  }

  async find(name: string, directories = DEFAULT_PATH, cwd: string): Promise<string | undefined> {
    if (name.includes("/")) return name;
    let notExecutable: string | undefined;
    for (const directory of directories.split(":")) {
      const path = joinPath(directory || ".", name);
      const found = await ifPresent(this.files.stat(absolutePath(cwd, path)));
      if (!found || !isFile(found)) continue;
      if (found.mode & 0o111) return path;
      notExecutable ??= path;
    }
    return notExecutable;
  }

  async exec(process: Process, path?: string): Promise<number> {
    const [name = "", ...words] = process.argv;
    if (process.depth > MAX_DEPTH) throw new Refusal(`this shell runs programs at most ${MAX_DEPTH} deep`);
    const found = path ?? (await this.find(name, process.env.get("PATH"), process.cwd));
    if (found === undefined) throw new FileError("ENOENT", name);
    const absolute = absolutePath(process.cwd, found);
    const info = await this.files.stat(absolute);
    if (!isFile(info) || !(info.mode & 0o111)) throw new FileError("EACCES", name);
    const toolName = builtInName(absolute) ?? builtInName(await this.files.realpath(absolute)) ?? "";
    const tool = this.tools.get(toolName);
    if (tool) return this.runTool(toolName, tool, process);
    const runner = runnerOf(found, await this.files.read(absolute));
    return this.exec({ ...process, depth: process.depth + 1, argv: [...runner, found, ...words] });
  }

  private async runTool(name: string, tool: Tool, given: Process): Promise<number> {
    const place = this.files.places.at(given.cwd);
    const process = {
      ...given,
      get cwd() {
        return place.path;
      },
    };
    const words = process.argv.slice(1);
    const begin = (args: Arguments): Call => new Call(name, args, process, this, tool.failure ?? 1);
    let call = begin(NO_ARGUMENTS);
    const report = (error: unknown): void => {
      if (error instanceof Killed) call.exitCode = error.exitCode;
      else if (error instanceof ToolError) call.fail(error.message, error.exitCode);
      else if (error instanceof FileError) call.fail(error.path ? `${error.path}: ${error.reason}` : error.reason);
      else {
        if (error instanceof Refusal) error.program ??= name;
        throw error;
      }
    };
    try {
      if (call.due(UNITS_TO_START)) await call.rest();
      if (words[0] === "--help" && !tool.noHelp) call.print(helpOf(name, tool));
      else {
        call = begin(new Arguments(words, tool));
        call.exitCode = (await tool.run(call)) ?? call.exitCode;
      }
    } catch (error) {
      report(error);
    }
    // The second flush sends the complaint about the first.
    for (let tries = 2; tries > 0 && !process.signal.aborted; tries--) await call.flush().catch(report);
    return call.exitCode;
  }
}

/** The command that runs a script: its `#!` line, or else the shell. */
export function runnerOf(path: string, content: Uint8Array): string[] {
  const [line = ""] = decodeText(content.subarray(0, 256)).split("\n");
  const [, program, argument] = /^#![ \t]*([^ \t]+)[ \t]*(.*?)[ \t]*$/s.exec(line) ?? [];
  if (program === undefined && line.includes("\0")) throw new Refusal(`${path}: this shell runs no compiled programs`);
  return [program ?? "/bin/bash", ...(argument ? [argument] : [])];
}

function helpOf(name: string, { usage, options, notes }: Tool): string {
  const listed = options.map((option) => `  ${option}\n`).join("");
  return `Usage: ${name} ${usage}\n${listed && `Options:\n${listed}`}${notes ? `${notes}\n` : ""}`;
}
