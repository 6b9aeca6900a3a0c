/** The object's side of Workers RPC, which carries data, byte streams and functions, but no methods or symbols. */
import type { ExecHandle, TerminalControls } from "../../exec/src/shell/types.ts";
import type { Watcher } from "../../vfs/src/types.ts";
import type { WorkspaceApi, WorkspaceStub } from "./api.ts";
import { callsWhere } from "./calls/table.ts";
import { invoke, shapeOf } from "./calls/traits.ts";

export const STUB_CALLS = callsWhere(({ only }) => only !== "local");
const membersOf = shapeOf(Object.keys(STUB_CALLS));

function commandForRpc(handle: ExecHandle & Partial<TerminalControls>): object {
  const reader = handle.getReader();
  return {
    id: handle.id,
    result: handle.result,
    kill: handle.kill,
    ...(handle.write && { write: handle.write, resize: handle.resize }),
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
  const members = membersOf((name) => async (...args) => {
    const result = await invoke(view, name, args);
    const { gives } = STUB_CALLS[name] ?? {};
    if (gives === "command") return commandForRpc(result as ExecHandle);
    return gives === "watcher" ? watcherForRpc(result as Watcher) : result;
  });
  return Object.defineProperties({ as }, members) as WorkspaceStub;
}
