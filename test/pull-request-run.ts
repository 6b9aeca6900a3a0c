/** Runs examples/pull-request as a person does, and reads what it prints. */
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { Child, type ChildOptions } from "./harness/child.ts";
import { fetchOnce } from "./harness/fetch-once.ts";

/** A developer's own settings must not point it at their repository or their model. */
const UNSET = Object.fromEntries(
  "REPO_URL GIT_TOKEN MODEL_URL MODEL MODEL_KEY ALLOW INSTALL LOCKFILE TEST"
    .split(" ")
    .map((name) => [name, undefined]),
);

export function runExample(command: string, args: string[], { cwd, env }: ChildOptions) {
  const temporary = realpathSync(mkdtempSync(join(tmpdir(), "dws-pull-")));
  const options = {
    cwd,
    env: { ...UNSET, TMPDIR: temporary, WRANGLER_LOG_PATH: join(temporary, "wrangler.log"), ...env },
    stdin: null,
    detached: true,
  };
  const child = new Child(command, args, options);

  async function opened() {
    const [, origin, token] = await child.printed(/The Worker is at (\S+), and its token is (\S+)/);
    const [, link, pull] = await child.printed(/Review at (\S+\/c\/([^/]+)\/\S+)\n/);
    const call = (path: string, body?: unknown, headers: object = { authorization: `Bearer ${token}` }) =>
      fetchOnce(origin + path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) });
    return { origin, link, pull, branch: pull.replace("pr-", "agents/"), call };
  }

  /** Ctrl-C, which must leave no mount and none of its data. */
  async function stop() {
    if (child.process.exitCode === null) process.kill(-child.process.pid, "SIGINT");
    await child.done;
    expect(child.stderr).not.toMatch(/error/i);
    if (existsSync("/proc/self/mounts")) expect(readFileSync("/proc/self/mounts", "utf8")).not.toContain(temporary);
    expect(readdirSync(temporary).filter((name) => name.startsWith("pull-request-"))).toEqual([]);
    rmSync(temporary, { recursive: true });
  }
  return { child, opened, stop };
}
