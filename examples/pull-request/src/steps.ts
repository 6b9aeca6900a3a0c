/** What the template's loop and a pull request's loop share. */
import { errorCode, getWorkspace, type WorkspaceApi } from "durable-workspace";
import { EffectError, type LoopEvent } from "durable-workspace/loop";
import type { Env } from "./env.ts";

/** Both loops have this name, so `stepsOf` reads either. */
export const LOOP = "steps";
const OUTPUT_CHARACTERS = 2000;

export interface Step {
  step: string;
  /** `start`, `retry`, `done` or `failed`. */
  phase: string;
  output?: unknown;
  error?: string;
}

/** An effect may run twice, so its own earlier fork is no error. Any other workspace of that name is. */
export async function forkOnce(env: Env, parent: WorkspaceApi, parentName: string, name: string) {
  await parent.history.fork(name).catch(async (error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
    using existing = await getWorkspace(env.PROJECTS.getByName(name));
    if ((await existing.history.forks()).parent === parentName) return;
    throw new EffectError(`the workspace ${name} is in use; ask under another name`, { retry: false });
  });
  return getWorkspace(env.PROJECTS.getByName(name));
}

/** Runs the project's own code. That is always on the sandbox, whose requests get no key. */
export async function runInSandbox(workspace: WorkspaceApi, command: string, signal: AbortSignal) {
  const run = await workspace.shell.exec(command, { backend: "sandbox", encoding: "utf8", signal });
  const { exitCode, stdout, stderr } = await run.result();
  return { passed: exitCode === 0, output: (stdout + stderr).slice(-OUTPUT_CHARACTERS).trim() };
}

/** Where each effect stands, from the loop's own log. */
export async function stepsOf(workspace: WorkspaceApi, scope?: string): Promise<Step[]> {
  const steps = new Map<string, Step>();
  let after: number | undefined;
  do {
    const page = await workspace.events.query({ kind: `loop.${LOOP}`, scope, after });
    for (const event of page.events) {
      const data = event.data as LoopEvent;
      if (!("key" in data)) continue;
      const output = "output" in data ? data.output : undefined;
      const error = "error" in data ? data.error : undefined;
      steps.set(data.key, { step: data.key, phase: data.phase, output, error });
    }
    after = page.next;
  } while (after !== undefined);
  return [...steps.values()];
}
