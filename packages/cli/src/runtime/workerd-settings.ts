/** How a built Worker is handed to miniflare, by `dws serve` and by the tests alike. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { ModuleDefinition } from "miniflare";

/** The modules in `folder`, with `main` first, which makes it the entry. */
function modulesIn(folder: string, main: string): ModuleDefinition[] {
  const others = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (name) => name !== main && /\.(js|wasm)$/.test(name),
  );
  return [main, ...others].map((name) => ({
    type: name.endsWith(".wasm") ? "CompiledWasm" : "ESModule",
    path: join(folder, name),
  }));
}

export function workerdSettings(folder: string, main: string) {
  return {
    modulesRoot: folder,
    modules: modulesIn(folder, main),
    compatibilityDate: "2026-07-01",
    // On loopback, compressing a socket only costs time.
    compatibilityFlags: ["nodejs_compat", "no_web_socket_compression"],
    workerLoaders: { LOADER: {} },
    // Without these two, miniflare calls Cloudflare at start and the Worker can reach the network.
    cf: false,
    outboundService: { network: { allow: [] } },
  };
}
