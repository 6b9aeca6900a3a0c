import { expect, onTestFinished, test } from "vitest";
import { BaseWorkspace } from "../../workspace/src/workspace.ts";
import { localStorage } from "../../workspace/test/local-workspace.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { createTools } from "../src/index.ts";

/** Backends by id, each with its verdict on every script. `started` has those that were connected. */
function workspaceOf(verdicts) {
  const started = new Set();
  const backends = Object.entries(verdicts).map(([id, verdict]) => ({
    id,
    description: id,
    judge: verdict && (async () => verdict),
    connect: async () => void started.add(id),
    run: async () => ({ exitCode: 0 }),
    close: async () => {},
  }));
  const ws = new BaseWorkspace({ storage: localStorage(), backends }, { codec: nativeCodec });
  onTestFinished(() => ws.close());
  return { ws, started };
}

test.each([
  [{ light: "can", machine: undefined }, "light"],
  [{ light: "might", machine: undefined }, "machine"],
  [{ offline: "cannot", online: "might" }, "online"],
  [{ one: "cannot", two: "cannot" }, "one"],
  [{ machine: undefined, light: "can" }, "machine"],
  [{ light: "can", auto: undefined }, "auto"],
])("among %j, auto and the exec tool take %s, and start no other", async (verdicts, backend) => {
  const { ws, started } = workspaceOf(verdicts);
  expect(await ws.shell.choose("work")).toBe(backend);
  expect([...started]).toEqual([]);
  expect(await (await ws.shell.exec("work", { backend: "auto" })).result()).toMatchObject({ backend });
  const exec = (await createTools(ws)).find(({ name }) => name === "exec");
  expect(await exec.handler({ command: "work" })).toMatchObject({ backend });
  expect([...started]).toEqual([backend]);
});
