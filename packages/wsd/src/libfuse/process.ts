/**
 * The `libfuse` driver's process, which owns the replica. fuse-native answers only on a main thread, and the
 * daemon's own blocks whenever it starts a command or touches the mount.
 */
import { constants } from "node:os";
import { FsError } from "../../../dofs/src/index.ts";
import { Owners } from "../exec/owners.ts";
import { HostedReplica } from "../hosted-replica.ts";
import { type Author, authorAmong } from "../replica/author.ts";
import { Owner } from "../replica/owner.ts";
import { type Callbacks, mountLibfuse, type Reply } from "./binding.ts";
import type { Caller } from "./callers.ts";
import { dropPages } from "./drop-pages.ts";
import { Files } from "./files.ts";
import type { FromProcess, ToProcess } from "./messages.ts";
import { operationsOn } from "./operations.ts";

/** These answer with a count where the others have a status. */
const COUNTING = ["read", "write"];
/** These change nothing, so it does not matter who calls them. */
const READING = ["getattr", "readdir", "readlink", "statfs", "read", "release"];

const requests: Record<string, number> = {};
const owners = new Owners();
let hosted: HostedReplica | undefined;
let frozen = false;

/** An orderly exit would wait for libfuse's threads. */
const end = (): void => void process.kill(process.pid, "SIGKILL");
const send = (message: FromProcess): void => void process.send?.(message, (error: Error | null) => error && end());

function callbacksFor(host: HostedReplica, owner: Owner, mount: string): Callbacks {
  const files = new Files(host.replica);
  const authorOf = (name: string, caller: Caller, args: unknown[]): Author => {
    if (!owners.any || READING.includes(name)) return undefined;
    if (name === "write" && caller.flushesPages()) return files.pageWriter(args[1] as number);
    const thread = caller.thread();
    return thread === undefined ? authorAmong([undefined, ...owners.running]) : owners.of(thread);
  };
  const overwrites = ([, descriptor, , , offset]: unknown[]): boolean =>
    Number(offset) < files.node(Number(descriptor)).size;
  const serve = async (name: string, start: () => unknown, caller: Caller, args: unknown[]): Promise<void> => {
    const reply = args.at(-1) as Reply;
    let author: { value: Author } | undefined;
    const attempt = (step: () => unknown): unknown => {
      if (frozen) throw new FsError("ESTALE");
      author ??= { value: authorOf(name, caller, args) };
      host.replica.queue.author = author.value;
      return step();
    };
    requests[name] = (requests[name] ?? 0) + 1;
    try {
      let value = await host.call(() => attempt(start));
      const rest = value;
      if (typeof rest === "function") value = await host.call(() => attempt(rest as () => unknown));
      if (COUNTING.includes(name)) reply(value as number);
      else reply(0, value);
    } catch (error) {
      const code = error instanceof FsError ? error.code : "EIO";
      if (code === "EIO") send({ type: "fault", message: `${name} failed: ${(error as Error).message}` });
      // No system call reports the failure of a mapping's page. Without the caller, any write may be one.
      if (name === "write" && (caller.flushesPages() || caller.thread() === undefined))
        send({ type: "writeFailed", code });
      if (name === "write" && !frozen && overwrites(args)) await dropPages(`${mount}${args[0]}`);
      reply(-constants.errno[code]);
    }
  };
  return Object.fromEntries(
    Object.entries(operationsOn(host.replica, files, owner)).map(([name, operation]) => [
      name,
      (caller: Caller, ...args: never[]) => void serve(name, () => operation(...args.slice(0, -1)), caller, args),
    ]),
  );
}

async function mount({ path, replica, timeoutMs }: Extract<ToProcess, { type: "mount" }>): Promise<void> {
  hosted = replica && new HostedReplica(replica, send, timeoutMs);
  const owner = new Owner(process.getuid?.() ?? 0, process.getgid?.() ?? 0);
  try {
    await mountLibfuse(path, hosted ? callbacksFor(hosted, owner, path) : {});
    send({ type: "ready" });
  } catch (error) {
    send({ type: "refused", reason: (error as Error).message });
  }
}

process.on("message", (message: ToProcess) => {
  if (message.type === "mount") void mount(message);
  else if (message.type === "command") owners.hear(message.news);
  else if (message.type === "freeze") frozen = true;
  else if (message.type === "count") send({ type: "counts", requests });
  else hosted?.post(message);
});
process.on("disconnect", end);
// A signal to the whole container is the daemon's to act on: it still needs this replica to send what is pending.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});
