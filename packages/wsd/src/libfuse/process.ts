/**
 * The `libfuse` driver's process, which owns the replica. fuse-native answers only on a main thread, and the
 * daemon's own blocks whenever it starts a command or touches the mount.
 */
import { constants } from "node:os";
import { FsError } from "../../../dofs/src/index.ts";
import { HostedReplica } from "../hosted-replica.ts";
import { Owner } from "../replica/owner.ts";
import { type Callbacks, mountLibfuse, type Reply } from "./binding.ts";
import type { FromProcess, ToProcess } from "./messages.ts";
import { type Operations, operationsOn } from "./operations.ts";

/** These answer with a count where the others have a status. */
const COUNTING = ["read", "write"];

const requests: Record<string, number> = {};
let hosted: HostedReplica | undefined;
let frozen = false;

/** An orderly exit would wait for libfuse's threads. */
const end = (): void => void process.kill(process.pid, "SIGKILL");
const send = (message: FromProcess): void => void process.send?.(message, (error: Error | null) => error && end());

function callbacksFor(host: HostedReplica, operations: Operations): Callbacks {
  const serve = async (name: string, attempt: () => unknown, reply: Reply): Promise<void> => {
    requests[name] = (requests[name] ?? 0) + 1;
    try {
      let value = await host.call(() => {
        if (frozen) throw new FsError("ESTALE");
        return attempt();
      });
      if (typeof value === "function") value = await host.call(value as () => unknown);
      if (COUNTING.includes(name)) reply(value as number);
      else reply(0, value);
    } catch (error) {
      const code = error instanceof FsError ? error.code : "EIO";
      if (code === "EIO") send({ type: "fault", message: `${name} failed: ${(error as Error).message}` });
      // It may be a page of a mapping, whose failure no system call reports.
      if (name === "write") send({ type: "writeFailed", code });
      reply(-constants.errno[code]);
    }
  };
  return Object.fromEntries(
    Object.entries(operations).map(([name, operation]) => [
      name,
      (...args: never[]) => void serve(name, () => operation(...args.slice(0, -1)), args.at(-1) as unknown as Reply),
    ]),
  );
}

async function mount({ path, replica, timeoutMs }: Extract<ToProcess, { type: "mount" }>): Promise<void> {
  hosted = replica && new HostedReplica(replica, send, timeoutMs);
  const owner = new Owner(process.getuid?.() ?? 0, process.getgid?.() ?? 0);
  try {
    await mountLibfuse(path, hosted ? callbacksFor(hosted, operationsOn(hosted.replica, owner)) : {});
    send({ type: "ready" });
  } catch (error) {
    send({ type: "refused", reason: (error as Error).message });
  }
}

process.on("message", (message: ToProcess) => {
  if (message.type === "mount") void mount(message);
  else if (message.type === "freeze") frozen = true;
  else if (message.type === "count") send({ type: "counts", requests });
  else hosted?.post(message);
});
process.on("disconnect", end);
// A signal to the whole container is the daemon's to act on: it still needs this replica to send what is pending.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});
