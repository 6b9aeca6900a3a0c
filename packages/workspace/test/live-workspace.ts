import { nativeCodec } from "../../wsd/src/codec.ts";
import { BaseWorkspace } from "../src/workspace.ts";
import { localStorage } from "./local-workspace.ts";

/** A workspace on better-sqlite3 with a clock of its own. `restart` drops all that is in memory, as an eviction does. */
export function liveWorkspace(options = {}, runtime = {}) {
  const storage = localStorage();
  const open = (given) =>
    new BaseWorkspace({ storage, token: "t", ...given }, { codec: nativeCodec, now: () => rig.time, ...runtime });
  const rig = {
    storage,
    time: 1_000_000,
    ws: undefined,
    restart(given = options) {
      rig.ws = open(given);
    },
    /** Moves the clock to the alarm and fires it. */
    async ring() {
      await rig.ws.watchers.list();
      const scheduledTime = storage.alarm;
      if (scheduledTime === null) throw new Error("no alarm is set");
      rig.time = Math.max(rig.time, scheduledTime);
      storage.alarm = null;
      await rig.ws.alarm({ scheduledTime });
    },
    async alarm() {
      await rig.ws.watchers.list();
      return storage.alarm;
    },
    note: (data, kind = "note") => rig.ws.events.append({ kind, data }),
    value: async (name) => (await rig.ws.projections.get(name)).value,
  };
  rig.restart();
  return rig;
}
