/** The object's side of Workers RPC, which carries data, byte streams and functions, but no methods or symbols. */
import type { ExecHandle } from "../../exec/src/shell/types.ts";
import type { Watcher } from "../../vfs/src/types.ts";
import type { WorkspaceApi, WorkspaceStub } from "./api.ts";
import { callsWhere } from "./calls/table.ts";
import { invoke, nested } from "./calls/traits.ts";

export const STUB_CALLS = callsWhere(({ only }) => only !== "local");

function commandForRpc(handle: ExecHandle): object {
  const reader = handle.getReader();
  return {
    id: handle.id,
    result: handle.result,
    kill: handle.kill,
    next: () => reader.read(),
    // A reader that left must not hold the command back. If the stream failed, `result()` tells of that.
    [Symbol.dispose]: () => void Promise.allSettled([reader.cancel()]),
  };
}

const watcherForRpc = (watcher: Watcher): object => ({
  cursor: watcher.cursor,
  next: () => watcher.next(),
  close: async () => watcher.close(),
  [Symbol.dispose]: () => watcher.close(),
});

/** `as` gives the stub of a marked view. */
export function stubOf(view: WorkspaceApi, as: WorkspaceStub["as"]): WorkspaceStub {
  const calls = nested(Object.keys(STUB_CALLS), (name) => async (...args) => {
    const result = await invoke(view, name, args);
    const { gives } = STUB_CALLS[name] ?? {};
    if (gives === "command") return commandForRpc(result as ExecHandle);
    return gives === "watcher" ? watcherForRpc(result as Watcher) : result;
  });
  // Workers RPC offers a target's methods and getters, and not its fields.
  const stub = { as };
  for (const [key, value] of Object.entries(calls)) {
    const member = typeof value === "function" ? { value } : { get: () => value };
    Object.defineProperty(stub, key, { ...member, enumerable: true });
  }
  return stub as WorkspaceStub;
}
