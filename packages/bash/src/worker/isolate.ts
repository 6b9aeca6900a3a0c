/** The Dynamic Worker. script/build/shell-source.mjs bundles it into the modules that the loader takes. */
import { WorkerEntrypoint } from "cloudflare:workers";
import type { Ending, Job, ShellHost } from "../../../process/src/protocol.ts";
import { runJob } from "../shell/runner.ts";

export default class Isolate extends WorkerEntrypoint {
  run(job: Job, host: ShellHost): Promise<Ending> {
    return runJob(job, host);
  }
}
