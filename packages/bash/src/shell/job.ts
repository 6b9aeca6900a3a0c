/** Runs one command, in any runtime. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { Killed, REFUSED_EXIT_CODE, Refusal } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { NO_BYTES, OpenFile } from "../../../process/src/files/open-file.ts";
import { openNull } from "../../../process/src/files/system-files.ts";
import { BuiltInMachine, DEFAULT_PATH } from "../../../process/src/machine.ts";
import type { Ending, Job, ShellHost } from "../../../process/src/protocol.ts";
import { SIGKILL, unlessKilled } from "../../../process/src/signals.ts";
import { encodeText } from "../../../process/src/text.ts";
import { OutputQueue } from "./output.ts";
import { PROGRAMS } from "./programs.ts";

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

export async function runJob(job: Job, host: ShellHost): Promise<Ending> {
  const stop = new AbortController();
  const abort = (): void => stop.abort(new Killed(SIGKILL));
  host.stopped().then(abort, abort);

  const machine = new BuiltInMachine(PROGRAMS, host, job);
  const output = new OutputQueue(host);
  const end = async (exitCode: number, complaint = ""): Promise<Ending> => {
    abort();
    await output.write("stderr", encodeText(complaint));
    return { exitCode, output: await output.close() };
  };

  let { cwd } = job;
  if (cwd !== "/workspace") {
    const found = await ifPresent(machine.files.stat(cwd));
    if (!found || !isDirectory(found)) return end(1, `cannot run in ${cwd}: no such directory\n`);
    cwd = await machine.files.realpath(cwd);
  }
  const streams = [
    job.hasInput ? new Input(host) : openNull(),
    new Output(output, "stdout"),
    new Output(output, "stderr"),
  ];
  try {
    const exitCode = await machine.exec({
      argv: typeof job.command === "string" ? ["bash", "-c", job.command] : job.command,
      cwd,
      env: new Map(Object.entries({ ...ENVIRONMENT, PWD: job.cwd, ...job.env })),
      umask: 0o022,
      descriptors: new Map(streams.entries()),
      signal: stop.signal,
      depth: 0,
    });
    return await end(exitCode);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await machine.files.flush();
    return end(REFUSED_EXIT_CODE, `${error.program ?? "bash"}: ${error.message}\n${job.advice}\n`);
  }
}
