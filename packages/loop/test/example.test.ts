import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startDaemon } from "../../../test/harness/daemon.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { PROJECT } from "../../agent/test/fixtures/project.ts";
import { startExample } from "./example.ts";

const onDaemon = (command) => ["exec", { command, backend: "sandbox" }];

it.runIf(needs(hasFuse, "FUSE"))(
  "the example fixes a failing test, and joins a command that outlasts a kill",
  async () => {
    const outside = await mkdtemp(join(tmpdir(), "dws-example-"));
    onTestFinished(() => rm(outside, { recursive: true }));
    const script = [
      onDaemon("node test/sum.test.js"),
      ["edit", { path: "src/sum.js", oldText: "a - b" }],
      ["edit", { path: "src/sum.js", oldText: "a - b", newText: "a + b" }],
      onDaemon(`echo ran >> ${outside}/runs; touch began; until [ -e go ]; do sleep 0.05; done; node test/sum.test.js`),
      ["memory", { action: "commit", params: { triplets: [{ subject: "sum", relation: "was", object: "wrong" }] } }],
      onDaemon("git push"),
    ];
    const { ws, worker, requests } = await startExample(({ step }) =>
      script[step] ? { calls: [script[step]] } : { text: "Fixed." },
    );
    for (const [path, content] of Object.entries(PROJECT)) await ws.write(path, content);
    const daemon = await startDaemon(ws, { backend: "sandbox" });
    onTestFinished(() => daemon.stop());

    const chat = "/agents/agent/chat";
    expect((await worker.fetch(`/c/demo${chat}/messages`, { method: "POST", body: "{}" })).status).toBe(401);
    const { turn } = await ws.json(`${chat}/messages`, { text: "Fix the failing test." });
    await expect.poll(async () => (await ws.fetch("/file/workspace/began")).status).toBe(200);
    await worker.restart();
    await ws.write("go", "");
    const { approvals } = await ws.json(`${chat}/turns/${turn}?wait=true`);
    await ws.json(`${chat}/approvals/${approvals[0].id}`, { approved: false });
    expect(await ws.json(`${chat}/turns/${turn}?wait=true`)).toMatchObject({
      status: "done",
      text: "Fixed.",
      steps: 7,
    });

    const [failed, refused, , passed, , denied] = requests.at(-1).results;
    expect([JSON.parse(failed).exitCode, JSON.parse(passed).exitCode, requests.length]).toEqual([1, 0, 7]);
    expect([refused, denied]).toEqual([expect.stringContaining("newText"), expect.stringContaining("denied")]);
    expect(await daemon.bash(`cat ${outside}/runs`)).toBe("ran\n");
    expect(await ws.read("src/sum.js")).toBe("export const sum = (a, b) => a + b;\r\n");
    await ws.json("/undo", { label: turn });
    expect(await ws.read("src/sum.js")).toBe(PROJECT["src/sum.js"]);
    const { facts } = await ws.json("/memory", { action: "recall", params: { label: turn } });
    expect(facts).toMatchObject([{ subject: "sum", actor: "agent" }]);
  },
);
