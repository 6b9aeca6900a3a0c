import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { workerdSettings } from "../packages/cli/src/runtime/workerd-settings.ts";
import { createClient } from "../packages/inspector/src/client/index.ts";
import { root } from "../script/build/root.mjs";
import { spawnDws } from "./harness/child.ts";
import { fetchOnce } from "./harness/fetch-once.ts";
import { Miniflare } from "./harness/miniflare.ts";
import { dryRun } from "./harness/wrangler.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-examples-"));
afterAll(() => rmSync(folder, { recursive: true }));

test.each(["worker", "container"])("wrangler bundles the %s example, and it answers on workerd", async (example) => {
  const outdir = join(folder, example);
  // The slow tests build the image. Here a program that only takes the Dockerfile stands in for Docker.
  const docker = join(folder, "docker");
  writeFileSync(docker, '#!/bin/sh\n[ "$1" != build ] || cat >/dev/null\n', { mode: 0o755 });
  await dryRun(join(root, "examples", example), outdir, docker);
  const uploaded = readdirSync(outdir).filter((name) => /\.(js|wasm)$/.test(name));
  const gzipped = gzipSync(Buffer.concat(uploaded.map((name) => readFileSync(join(outdir, name)))));
  expect(gzipped.length).toBeLessThan(2_750_000);
  const config = readFileSync(join(root, "examples", example, "wrangler.jsonc"), "utf8");
  const { compatibility_date, compatibility_flags } = JSON.parse(config.replace(/^ *\/\/.*$/gm, ""));
  const miniflare = new Miniflare({
    ...workerdSettings(outdir, "worker.js"),
    compatibilityDate: compatibility_date,
    compatibilityFlags: compatibility_flags,
    durableObjects: { PROJECTS: { className: "Project", useSQLite: true } },
    bindings: { TOKEN: "secret" },
  });
  onTestFinished(() => miniflare.dispose());
  const { origin } = await miniflare.ready;
  const dws = (...args) => spawnDws(args, { env: { DWS_URL: origin, DWS_TOKEN: "secret" } }).done;

  expect(await dws("exec", "--", "echo hello > a.txt; wc -c a.txt")).toMatchObject({ code: 0, stdout: "6 a.txt\n" });
  const get = (path, token) =>
    fetchOnce(`${origin}/c/default${path}`, { headers: { authorization: `Bearer ${token}` } });
  expect(await (await get("/file/workspace/a.txt", "secret")).text()).toBe("hello\n");
  expect((await get("/status", "wrong!")).status).toBe(401);
  const { backends } = await (await get("/backends", "secret")).json();
  expect(backends.map(({ id }) => id)).toEqual(example === "worker" ? ["worker"] : ["worker", "sandbox"]);

  // The live client's socket carries the token among its protocols, as a browser's must.
  await new Promise((resolve, reject) => {
    class Socket extends WebSocket {
      constructor(...args) {
        super(...args);
        this.on("open", resolve).on("error", reject);
      }
    }
    const client = createClient({ url: `${origin}/c/another`, token: "secret", WebSocket: Socket });
    onTestFinished(() => client.close());
  });
  // An object would answer this with no token.
  expect((await fetchOnce(`${origin}/c/stranger/health`)).status).toBe(401);
  expect((await fetchOnce(`${origin}/c/default/health`)).status).toBe(200);
});

test.each([
  ["", false],
  ["/backends/container", false],
  ["/backends/worker", true],
])("durable-workspace%s imports nothing from Node (the shell: %s)", async (entry, hasBash) => {
  const { outputFiles, metafile } = await build({
    stdin: { contents: `export * from "durable-workspace${entry}";`, resolveDir: root },
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    platform: "neutral",
    external: ["cloudflare:*", "node:*", "*.wasm"],
  });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports.map(({ path }) => path));
  expect(imports.filter((path) => !/^cloudflare:|\.wasm$/.test(path))).toEqual([]);
  expect(outputFiles[0].text.includes("BASH_REMATCH")).toBe(hasBash);
});
