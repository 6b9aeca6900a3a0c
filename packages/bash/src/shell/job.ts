/** Runs one command, in any runtime. */
import { isDirectory } from "../../../dofs/src/model.ts";
import type { Verdict } from "../../../exec/src/backend.ts";
import { REFUSED_EXIT_CODE, Refusal } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { NO_BYTES, OpenFile } from "../../../process/src/files/open-file.ts";
import { openNull } from "../../../process/src/files/system-files.ts";
import { BuiltInMachine, DEFAULT_PATH } from "../../../process/src/machine.ts";
import type { Ending, Job, ShellHost } from "../../../process/src/protocol.ts";
import { SIGKILL, unlessKilled } from "../../../process/src/signals.ts";
import { encodeText } from "../../../process/src/text.ts";
import { environmentOf, type SessionEnd, sessionEnd } from "../../../rpc/src/session-state.ts";
import { OutputQueue } from "./output.ts";
import { OFFLINE_PROGRAMS, PROGRAMS } from "./programs.ts";
import { MissingProgram, refuseEarly } from "./survey/early-refusal.ts";
import { Survey } from "./survey/verdict.ts";

const ENVIRONMENT = {
  HOME: "/tmp",
  TMPDIR: "/tmp",
  USER: "user",
  SHELL: "/bin/bash",
  LANG: "C.UTF-8",
  PATH: DEFAULT_PATH,
};

class Input extends OpenFile {
  constructor(private readonly host: ShellHost) {
    super();
  }

  protected override async readMore(signal: AbortSignal): Promise<Uint8Array> {
    return (await unlessKilled(this.host.input(), signal)) ?? NO_BYTES;
  }
}

class Output extends OpenFile {
  constructor(
    private readonly queue: OutputQueue,
    private readonly name: "stdout" | "stderr",
  ) {
    super();
  }

  override write(bytes: Uint8Array): Promise<void> {
    return this.queue.write(this.name, bytes);
  }
}

const NOT_FOUND_EXIT_CODE = 127;
/** A short command saves the call that hears of a kill. Until then the host refuses a killed command's changes anyway. */
const LISTEN_AFTER_MS = 5;

const machineFor = (job: Job, host: ShellHost): BuiltInMachine =>
  new BuiltInMachine(job.network ? PROGRAMS : OFFLINE_PROGRAMS, host, job);

const scriptOf = ({ command }: Job): string =>
  typeof command === "string" ? command : command.map((word) => `'${word.replaceAll("'", `'"'"'`)}'`).join(" ");

export function judgeJob(job: Job, host: ShellHost): Promise<Verdict> {
  return new Survey(machineFor(job, host), host).of(scriptOf(job), job.cwd);
}

export async function runJob(job: Job, host: ShellHost): Promise<Ending> {
  const machine = machineFor(job, host);
  const abort = (): void => machine.signals.send(SIGKILL);
  const listening = setTimeout(() => host.stopped().then(abort, abort), LISTEN_AFTER_MS);

  const output = new OutputQueue(host);
  const env = environmentOf(ENVIRONMENT, job.session, { PWD: job.cwd }, job.env);
  let session: SessionEnd | undefined;
  const leave = (cwd: string, exported: ReadonlyMap<string, string> = env): void => {
    session = job.session && sessionEnd(cwd, env, exported, job.env);
  };
  const end = async (exitCode: number, complaint = ""): Promise<Ending> => {
    clearTimeout(listening);
    abort();
    await output.write("stderr", encodeText(complaint));
    return { exitCode, output: await output.close(), session };
  };

  let { cwd } = job;
  if (cwd !== "/workspace") {
    const found = await ifPresent(machine.files.stat(cwd));
    if (!found || !isDirectory(found)) {
      leave("");
      return end(1, `cannot run in ${cwd}: no such directory\n`);
    }
    cwd = await machine.files.realpath(cwd);
  }
  const streams = [
    job.hasInput ? new Input(host) : openNull(),
    new Output(output, "stdout"),
    new Output(output, "stderr"),
  ];
  try {
    const { command } = job;
    // Bash takes any other list of words too, since it may name a builtin or need "command not found".
    const argv =
      Array.isArray(command) && machine.tools.has(command[0] ?? "") ? command : ["bash", "-c", "--", scriptOf(job)];
    if (typeof command === "string")
      await refuseEarly(command, machine, job.env.PATH ?? job.session?.PATH ?? undefined);
    // A program that runs with no shell changes nothing of the session.
    else leave(job.cwd);
    const process = {
      argv,
      cwd,
      env,
      umask: 0o022,
      descriptors: new Map(streams.entries()),
      signal: machine.signals.first,
      depth: 0,
      onEnded: job.session && typeof command === "string" ? leave : undefined,
    };
    return await end(await machine.exec(process, `/bin/${argv[0]}`));
  } catch (error) {
    if (error instanceof MissingProgram) {
      return end(NOT_FOUND_EXIT_CODE, `bash: ${error.message}: command not found\n${machine.advice}\n`);
    }
    if (!(error instanceof Refusal)) throw error;
    await machine.files.flush();
    return end(REFUSED_EXIT_CODE, `${error.program ?? "bash"}: ${error.message}\n${machine.advice}\n`);
  }
}
