/** Objects in this process, each with the platform's budgets from one incoming event to the next, and an alarm that rings. */
import { BaseWorkspace } from "../../packages/workspace/src/workspace.ts";
import { localStorage } from "../../packages/workspace/test/local-workspace.ts";
import { nativeCodec } from "../../packages/wsd/src/codec.ts";
import { SlowBucket } from "../harness/slow-bucket.ts";

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** A subrequest past the limit fails. Processor time is the whole process's, so `mostCpuMs` errs on the high side. */
export function strictObjects(limits) {
  const shared = new SlowBucket(0);
  const list = shared.list.bind(shared);
  // R2 may give a short page before the end.
  shared.list = async (options) => {
    const { objects } = await list(options);
    return { objects: objects.slice(0, 1), truncated: objects.length > 1 };
  };
  const objects = new Map();

  function make(name) {
    const storage = localStorage();
    const seen = { alarms: 0, subrequests: 0, cpuAtEvent: cpuMs(), mostCpuMs: 0 };
    function event() {
      seen.mostCpuMs = Math.max(seen.mostCpuMs, cpuMs() - seen.cpuAtEvent);
      Object.assign(seen, { subrequests: 0, cpuAtEvent: cpuMs() });
    }
    const counted =
      (request) =>
      async (...args) => {
        if (++seen.subrequests > limits.subrequests) throw new Error("Too many subrequests.");
        return request(...args);
      };
    const bucket = Object.fromEntries(
      ["get", "put", "delete", "list"].map((m) => [m, counted(shared[m].bind(shared))]),
    );
    const stubOf = (other) => () => {
      get(other).event();
      return { history: { _peer: (method, values) => get(other).ws.history._peer(method, structuredClone(values)) } };
    };
    const namespace = { getByName: (other) => ({ stub: counted(stubOf(other)) }) };
    const ws = new BaseWorkspace({ storage, bucket, namespace, name }, { codec: nativeCodec, limits });

    // No alarm rings while another does.
    let firing = false;
    async function ring() {
      if (firing || storage.alarm === null || storage.alarm > Date.now()) return;
      const scheduledTime = storage.alarm;
      [firing, storage.alarm] = [true, null];
      seen.alarms++;
      event();
      await ws.alarm({ scheduledTime });
      firing = false;
    }

    /** Runs `work` as one request would, and gives the most processor time that went by without an event. */
    async function request(work) {
      event();
      seen.mostCpuMs = 0;
      await work();
      event();
      return seen.mostCpuMs;
    }
    return { ws, seen, event, request, timer: setInterval(ring, 1) };
  }

  function get(name = "main") {
    if (!objects.has(name)) objects.set(name, make(name));
    return objects.get(name);
  }

  function stop() {
    for (const { timer } of objects.values()) clearInterval(timer);
  }

  return { get, bucket: shared, stop };
}
