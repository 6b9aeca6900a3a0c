import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "../../../script/build/root.mjs";
import { startModel } from "../../../test/harness/model-server.ts";
import { TestWorkspace } from "../../../test/harness/server.ts";
import { startWorker } from "../../../test/harness/workerd.ts";
import { dryRun } from "../../../test/harness/wrangler.ts";

/** examples/agent as wrangler bundles it, on workerd, with a model server that plays `script`. */
export async function startExample(script) {
  const model = await startModel(script);
  onTestFinished(() => model.stop());
  const folder = await mkdtemp(join(tmpdir(), "dws-example-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const outdir = join(folder, "bundle");
  await dryRun(join(root, "examples/agent"), outdir);
  const worker = await startWorker(join(outdir, "index.js"), {
    durableObjects: { PROJECTS: "Project" },
    bindings: { TOKEN: "secret", PROVIDER: model.url, MODEL: "scripted" },
    // The Worker reaches that server, and nothing else.
    miniflare: { outboundService: { external: { address: new URL(model.url).host, http: {} } } },
  });
  onTestFinished(() => worker.stop());
  return { worker, requests: model.requests, ws: new TestWorkspace({ url: worker.url, token: "secret" }, "demo") };
}
