import { BASH_OPTIONS, BashBackend, type BashBackendOptions } from "../../../bash/src/host/backend.ts";
import { checkOptions } from "../../../core/src/options.ts";
import type { Output } from "../../../exec/src/backend.ts";
import type { ShellHost } from "../../../process/src/protocol.ts";

export type InProcessBackendOptions = BashBackendOptions;

/** Both sides were written for RPC, which copies each message, so neither may see the other's later changes to one. */
const copying = (host: ShellHost): ShellHost => ({
  files: async (operation, args) => structuredClone(await host.files(operation, structuredClone(args))),
  input: () => host.input(),
  output: (output: Output[]) => host.output(structuredClone(output)),
  request: (request) => host.request(request),
  allows: (url) => host.allows(url),
  stopped: () => host.stopped(),
  nextSignal: () => host.nextSignal(),
});

const loadShell = () => import("../../../bash/src/shell/job.ts");

/** Runs the worker shell in this process, on the workspace's own files. It is loaded for the first command. */
export class InProcessBackend extends BashBackend {
  constructor(options: InProcessBackendOptions = {}) {
    checkOptions("InProcessBackend", BASH_OPTIONS, options);
    super(options, () => ({
      run: async (job, host) => (await loadShell()).runJob(job, copying(host)),
      judge: async (job, host) => (await loadShell()).judgeJob(job, copying(host)),
    }));
  }
}
