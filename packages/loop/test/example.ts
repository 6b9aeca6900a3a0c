import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startModel } from "../../../test/harness/model-server.ts";
import { TestWorkspace } from "../../../test/harness/server.ts";
import { bundleWorker, startWorker } from "../../../test/harness/workerd.ts";

/** examples/agent on workerd, with a model server that plays `script`. */
export async function startExample(script) {
  const model = await startModel(script);
  onTestFinished(() => model.stop());
  const outdir = await mkdtemp(join(tmpdir(), "dws-example-"));
  onTestFinished(() => rm(outdir, { recursive: true }));
  // With wrangler's export conditions, since the AI SDK needs "browser" among them.
  const conditions = ["workerd", "worker", "browser"];
  await bundleWorker({ conditions, entryPoints: { entry: "examples/agent/src/index.ts" }, outdir });
  const worker = await startWorker(join(outdir, "entry.js"), {
    durableObjects: { PROJECTS: "Project" },
    bindings: { TOKEN: "secret", PROVIDER: model.url, MODEL: "scripted" },
    // The Worker reaches that server, and nothing else.
    miniflare: { outboundService: { external: { address: new URL(model.url).host, http: {} } } },
  });
  onTestFinished(() => worker.stop());
  return { worker, requests: model.requests, ws: new TestWorkspace({ url: worker.url, token: "secret" }, "demo") };
}
