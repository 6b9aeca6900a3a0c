/** The Dynamic Worker. script/build/shell-source.mjs bundles it into the modules that the loader takes. */
import { WorkerEntrypoint } from "cloudflare:workers";
import type { Verdict } from "../../../exec/src/backend.ts";
import type { Ending, Job, RemoteShell, ShellHost } from "../../../process/src/protocol.ts";
import { judgeJob, runJob } from "../shell/job.ts";

export default class Isolate extends WorkerEntrypoint implements RemoteShell {
  run(job: Job, host: ShellHost): Promise<Ending> {
    return runJob(job, host);
  }

  judge(job: Job, host: ShellHost): Promise<Verdict> {
    return judgeJob(job, host);
  }
}
