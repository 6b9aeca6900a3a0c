import { startWorker } from "../../../../test/harness/workerd.ts";
import { fromWire, toWire } from "./wire.ts";

/** Starts object.ts on workerd. Each `open()` gives a new, empty object. */
export async function startObjects() {
  const worker = await startWorker(new URL("./object.ts", import.meta.url), {
    durableObjects: { OBJECTS: "TestObject" },
  });
  let objects = 0;
  const open = ({ keepAlive = false } = {}) => {
    const path = `/${++objects}`;
    const call = async (...message) => {
      // After a long command, workerd's idle timer could close a kept connection just as it is used again.
      const headers = keepAlive ? {} : { connection: "close" };
      const response = await worker.fetch(path, { method: "POST", headers, body: toWire(message) });
      const { value, error } = fromWire(await response.text());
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
  };
  return { open, stop: () => worker.stop() };
}
