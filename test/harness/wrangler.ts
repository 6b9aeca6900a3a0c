import { join } from "node:path";
import { root } from "../../script/build/root.mjs";
import { run } from "./child.ts";

/** `wrangler deploy --dry-run` in `project`, kept off the network. `docker` is the program that builds its image. */
export async function dryRun(project: string, outdir: string, docker: string): Promise<void> {
  const args = [join(root, "node_modules/wrangler/bin/wrangler.js"), "deploy", "--dry-run", "--outdir", outdir];
  const env = {
    WRANGLER_SEND_METRICS: "false",
    // The banner asks the registry for a newer version.
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_LOG_PATH: `${outdir}.log`,
    WRANGLER_DOCKER_BIN: docker,
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  const { code, stdout, stderr } = await run(process.execPath, args, { cwd: project, env });
  if (code !== 0) throw new Error(`wrangler exited with ${code}:\n${stdout}${stderr}`);
}
