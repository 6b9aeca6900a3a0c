import { vi } from "vitest";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { BaseWorkspace } from "../src/workspace.ts";
import { localStorage } from "./local-workspace.ts";

/** Workspaces in one process, with a clock that the test moves and a bucket that it can break. */
export function family(options = {}) {
  const hooks = { onCall: (_method, _values) => {}, onAnswer: (_method, answer) => answer };
  const world = { time: 1e12, objects: new Map(), storages: new Map(), open: new Map(), ...hooks };
  const bucket = {
    get: async (key) => (world.objects.has(key) ? new Response(world.objects.get(key)) : null),
    put: vi.fn(async (key, value) => void world.objects.set(key, Uint8Array.from(value))),
    delete: async (keys) => void keys.map((key) => world.objects.delete(key)),
    async list({ prefix }) {
      const keys = [...world.objects.keys()].filter((key) => key.startsWith(prefix));
      return { objects: keys.slice(0, 2).map((key) => ({ key })), truncated: keys.length > 2 };
    },
  };
  const peer = (name) => async (method, values) => {
    await world.onCall(method, values);
    return world.onAnswer(method, await get(name).history._peer(method, structuredClone(values)));
  };
  const namespace = { getByName: (name) => ({ stub: async () => ({ history: { _peer: peer(name) } }) }) };
  function get(name = "main") {
    if (!world.storages.has(name)) world.storages.set(name, localStorage());
    if (!world.open.has(name)) {
      const all = { storage: world.storages.get(name), name, namespace, bucket, prefix: `${name}/`, ...options };
      world.open.set(name, new BaseWorkspace(all, { codec: nativeCodec, now: () => world.time }));
    }
    return world.open.get(name);
  }
  async function restart(name = "main") {
    await get(name).close();
    world.open.delete(name);
    return get(name);
  }
  const alarm = () => world.storages.get("main").alarm;
  async function fireAlarm() {
    const scheduledTime = await vi.waitUntil(alarm);
    world.time = Math.max(world.time, scheduledTime);
    world.storages.get("main").alarm = null;
    await get().alarm({ scheduledTime });
  }
  return Object.assign(world, { get, restart, alarm, fireAlarm, bucket, ws: get() });
}
