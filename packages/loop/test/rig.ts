import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { onTestFinished } from "vitest";
import { startModel } from "../../../test/harness/model-server.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { InProcessBackend } from "../../workspace/src/node/in-process-backend.ts";
import { BaseWorkspace } from "../../workspace/src/workspace.ts";
import { localStorage } from "../../workspace/test/local-workspace.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { Conversation, defineAgent } from "../src/index.ts";

export const QUICK = { firstMs: 1, maxMs: 5 };

/** A workspace whose alarm rings by itself. After `crash`, the old one can store nothing more, and a new one opens. */
export function crashable(options) {
  const storage = localStorage();
  const rig = { storage, ws: undefined, onEvent: undefined, crash: undefined };

  function open() {
    const closed = new WorkspaceError("CLOSED", "it crashed");
    let [isDead, isRinging, timer] = [false, false, undefined];
    async function ring() {
      const scheduledTime = storage.alarm;
      if (isDead || isRinging || scheduledTime === null) return;
      if (scheduledTime > Date.now()) return schedule();
      [isRinging, storage.alarm] = [true, null];
      await ws.alarm({ scheduledTime }).catch((error) => isDead || Promise.reject(error));
      isRinging = false;
      schedule();
    }
    function schedule() {
      clearTimeout(timer);
      if (!isDead && storage.alarm !== null) timer = setTimeout(ring, Math.min(2 ** 30, storage.alarm - Date.now()));
    }
    const whileAlive =
      (work) =>
      (...args) => {
        if (isDead) throw closed;
        return work(...args);
      };
    const own = {
      ...storage,
      sql: Object.create(storage.sql, { exec: { value: whileAlive(storage.sql.exec) } }),
      setAlarm: whileAlive((time) => storage.setAlarm(time).then(schedule)),
      deleteAlarm: whileAlive(storage.deleteAlarm),
    };
    const given = { storage: own, token: "t", backends: [new InProcessBackend()], ...options };
    const ws = new BaseWorkspace(given, { codec: nativeCodec });
    const { core } = ws.lifetime.parts;
    core.store.events.subscribe(() => isDead || rig.onEvent?.(core.store.events.head().seq));
    rig.ws = ws;
    rig.end = () => {
      isDead = true;
      clearTimeout(timer);
      ws.lifetime.latest.core.close(closed);
      return given.backends[0].close();
    };
    schedule();
  }
  rig.crash = () => {
    rig.end();
    open();
  };
  rig.logged = async (kind, scope) =>
    (await rig.ws.events.query({ kind, scope, limit: 1000 })).events.map(({ data }) => data);
  open();
  onTestFinished(() => rig.end());
  return rig;
}

/** An agent whose model is a server that plays `script`: a function, or a list of replies by step. */
export async function scriptedAgent(script, options = {}, workspaceOptions = {}) {
  const server = await startModel(Array.isArray(script) ? ({ step }) => script[step] : script);
  onTestFinished(() => server.stop());
  const model = createOpenAICompatible({ name: "test", baseURL: server.url, includeUsage: true })("scripted");
  const rig = crashable({ ...defineAgent({ model, retry: QUICK, ...options }), ...workspaceOptions });
  const current = Object.defineProperties(
    {},
    { events: { get: () => rig.ws.events }, projections: { get: () => rig.ws.projections } },
  );
  const conversation = (name) => new Conversation(current, name);
  const chat = conversation("chat");
  const ask = async (text = "go") => chat.wait((await chat.send(text)).turn);
  return Object.assign(rig, { requests: server.requests, conversation, chat, ask });
}
