import { expect, test } from "vitest";
import { Fs } from "../../vfs/src/fs.ts";
import { BaseWorkspace } from "../../workspace/src/workspace.ts";
import { localStorage } from "../../workspace/test/local-workspace.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { createTools } from "../src/index.ts";

test("the exec tool says when the backend cannot tell what a command changed, and offers no undo", async () => {
  let host;
  const backend = {
    id: "unsure",
    description: "",
    async connect(given) {
      host = given;
    },
    async run({ origin }) {
      await new Fs(host.core, origin).writeFile("known", "1");
      host.replicas.attribution.commands.doubt(origin);
      return { exitCode: 0 };
    },
  };
  const ws = new BaseWorkspace({ storage: localStorage(), backends: [backend] }, { codec: nativeCodec });
  const exec = (await createTools(ws)).find(({ name }) => name === "exec");
  const output = await exec.handler({ command: "work" });
  expect(output).toMatchObject({ changeCount: 1, uncertain: true, note: expect.stringContaining("undo will refuse") });
  expect(output.undo).toBeUndefined();
});
