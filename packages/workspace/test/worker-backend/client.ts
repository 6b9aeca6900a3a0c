import { once } from "node:events";
import WebSocket from "ws";
import { startWorker } from "../../../../test/harness/workerd.ts";
import { fromWire, toWire } from "./wire.ts";

/** An object's methods, given a way to send it a message and get the answer. */
function methodsOver(send) {
  const call = async (...message) => {
    const { value, error } = fromWire(await send(toWire(message)));
    if (error) throw Object.assign(new Error(error.message), error);
    return value;
  };
  const run = (...args) => call("run", ...args);
  return {
    call,
    run,
    fs: new Proxy(
      {},
      {
        get:
          (_, method) =>
          (...args) =>
            call("fs", method, ...args),
      },
    ),
    /** The output of a script that must succeed without a complaint. */
    async sh(...args) {
      const { exitCode, stdout, stderr } = await run(...args);
      if (exitCode !== 0 || stderr) throw new Error(`${args[0]} exited with ${exitCode}: ${stderr}`);
      return stdout;
    },
  };
}

/** Starts object.ts on workerd. Each `open()` gives a new, empty object. */
export async function startObjects() {
  const worker = await startWorker(new URL("./object.ts", import.meta.url), {
    durableObjects: { OBJECTS: "TestObject" },
  });
  let objects = 0;
  const open = () => {
    const path = `/${++objects}`;
    return methodsOver(async (body) => (await worker.fetch(path, { method: "POST", body })).text());
  };
  /** For thousands of calls, made one at a time: a socket spares each a request. */
  const connect = async () => {
    const socket = new WebSocket(`${worker.url}/${++objects}`, { perMessageDeflate: false });
    await once(socket, "open");
    return methodsOver(async (message) => {
      socket.send(message);
      return String((await once(socket, "message"))[0]);
    });
  };
  return { open, connect, stop: () => worker.stop() };
}
