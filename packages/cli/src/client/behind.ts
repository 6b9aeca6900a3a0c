import type { Behind } from "../../../workspace/src/index.ts";
import { warn } from "../terminal.ts";

/** Says which mounts a result may be missing the latest writes of. */
export function warnIfBehind({ behind = [] }: Behind): void {
  for (const { replica, backend, host } of behind) {
    const mount = backend === undefined ? `mount ${replica}` : `the mount of backend "${backend}"`;
    warn(`warning: ${mount} on ${host} is behind and did not answer; writes that it has not sent are left out`);
  }
}
