import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startDaemon } from "../../../test/harness/daemon.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { TestWorkspace } from "../../../test/harness/server.ts";
import { bundleWorker, startWorker } from "../../../test/harness/workerd.ts";
import { PROJECT } from "./fixtures/project.ts";

/** With wrangler's export conditions, since the AI SDK needs "browser" among them. */
async function bundled(entry) {
  const outdir = await mkdtemp(join(tmpdir(), "dws-example-"));
  onTestFinished(() => rm(outdir, { recursive: true }));
  await bundleWorker({ conditions: ["workerd", "worker", "browser"], entryPoints: { entry }, outdir });
  return join(outdir, "entry.js");
}

it.runIf(needs(hasFuse, "FUSE"))("the example's agent fixes a failing test, through a stub on workerd", async () => {
  const worker = await startWorker(await bundled("packages/agent/test/fixtures/scripted-worker.ts"), {
    durableObjects: { PROJECTS: "Project" },
    bindings: { TOKEN: "secret" },
  });
  onTestFinished(() => worker.stop());
  const ws = new TestWorkspace({ url: worker.url, token: "secret" }, "demo");
  for (const [path, content] of Object.entries(PROJECT)) await ws.write(path, content);
  const daemon = await startDaemon(ws, { backend: "sandbox" });
  onTestFinished(() => daemon.stop());

  expect((await worker.fetch("/c/demo/chat", { method: "POST", body: "Hello" })).status).toBe(401);
  const { text, label } = await ws.json("/chat", "Fix the failing test.");
  const { results, tools } = JSON.parse(text);
  expect(tools.find(({ name }) => name === "edit").inputSchema.required).toEqual(["path", "oldText", "newText"]);
  const [failed, found, , refused, , passed] = results;
  expect(JSON.parse(failed.value).exitCode).toBe(1);
  expect(found.value).toContain("src/sum.js:1:");
  expect(refused).toEqual({ type: "error-text", value: expect.stringContaining("newText") });
  expect(JSON.parse(passed.value).exitCode).toBe(0);
  expect(await ws.read("src/sum.js")).toBe("export const sum = (a, b) => a + b;\r\n");

  await ws.json("/undo", { label });
  expect(await ws.read("src/sum.js")).toBe(PROJECT["src/sum.js"]);
  const { facts } = await ws.json("/memory", { action: "recall", params: { label } });
  expect(facts).toMatchObject([{ subject: "sum", actor: "agent" }]);
});
