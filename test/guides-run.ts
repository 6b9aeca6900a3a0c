/** Follows a guide as a reader would: saves its files, runs its commands, and compares what they print. */
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { root } from "../script/build/root.mjs";
import { Child, run } from "./harness/child.ts";
import { unusedPort } from "./harness/ports.ts";

export const GUIDES = readdirSync(join(root, "docs/guides"));

export function blocksOf(guide: string): { language: string; code: string }[] {
  const page = readFileSync(join(root, "docs/guides", guide), "utf8");
  return [...page.matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)].map(([, language, code]) => ({ language, code }));
}

export const isInstall = (code: string): boolean => /^npm install /m.test(code);

/** In a guide's output, … stands for any text. */
const outputPattern = (text: string): RegExp =>
  new RegExp(
    `^${text
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replaceAll("…", ".*")}$`,
  );

/** `project` has the package installed. `prelude` is bash that runs before each block. */
export async function follow(guide: string, project: string, prelude = ""): Promise<void> {
  const port = await unusedPort();
  const env = {
    ...{ WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", CLOUDFLARE_CF_FETCH_ENABLED: "false" },
    ...{ WRANGLER_LOG_PATH: join(project, "wrangler.log"), WRANGLER_REGISTRY_PATH: join(project, "registry") },
  };
  const options = { cwd: project, env };
  let file = "";
  let printed = "";
  writeFileSync(join(project, "variables"), "");

  async function serve(script: string): Promise<void> {
    const flags = `--port ${port}${script.includes("wrangler") ? " --ip 127.0.0.1 --inspector-port 0" : ""}`;
    const args = ["-ec", `${prelude}\ntrap : INT\n${script.trimEnd()} ${flags}`];
    const server = new Child("bash", args, { ...options, stdin: null, detached: true });
    onTestFinished(async () => {
      if (server.process.exitCode === null) process.kill(-server.process.pid, "SIGINT");
      await server.done;
    });
    await server.printed(/Ready on|listening on/);
  }

  /** Variables last from one block to the next, as in one terminal. */
  async function type(script: string): Promise<string> {
    const whole = `${prelude}\nset -a; . ./variables\n${script}\nexport -p > variables`;
    const { code, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", whole], options);
    expect(code, `${script}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }

  for (const { language, code: written } of blocksOf(guide)) {
    const code = written.replaceAll("localhost:8787", `127.0.0.1:${port}`);
    if (language === "text") expect(printed.trim()).toMatch(outputPattern(code));
    else if (language !== "sh") {
      // A block that names no file goes on with the one before.
      file = /^\/\/ (\S+\.\w+)\n/.exec(code)?.[1] ?? file;
      appendFileSync(join(project, file), code);
    } else if (/^npx (wrangler dev|dws serve)$/m.test(code)) await serve(code);
    // The rest of this block needs an account.
    else if (code.includes("wrangler deploy")) await type("npx wrangler deploy --dry-run");
    else if (!isInstall(code)) printed = await type(code);
  }
}
