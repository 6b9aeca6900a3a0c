import { randomBytes } from "node:crypto";
import { InvalidArgumentError } from "commander";
import { withClient } from "../../client/connect.ts";
import { resolveTarget } from "../../client/target.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { ExitCode, messageOf } from "../../errors.ts";
import { onStopSignal } from "../../signals.ts";
import { paint, plural, print, printable, printJson } from "../../terminal.ts";
import { withAdvice } from "./advice.ts";
import { Checks } from "./checks.ts";

interface Options {
  timeout: number;
  quick?: boolean;
}

interface Outcome {
  name: string;
  ok: boolean;
  detail: string;
}

function parseSeconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= 86_400) return Number(text);
  throw new InvalidArgumentError("It must be seconds, up to a day.");
}

export const verify = defineCommand("verify", "try a deployment, in a scratch workspace that it then destroys", [
  "DWS_TOKEN=secret dws verify --url https://files.example.com",
  "dws verify --quick --json",
])
  .option("--timeout <seconds>", "how long one check may take", parseSeconds, 180)
  .option("--quick", "leave out hibernation, which takes a quarter of a minute")
  .action(run);

async function runChecks(checks: Checks, { timeout, quick }: Options, tell: (outcome: Outcome) => Promise<void>) {
  let giveUp = (_: Error): void => {};
  let stopped = false;
  const restoreSignals = onStopSignal(() => {
    stopped = true;
    giveUp(new Error("it was interrupted"));
  });

  async function attempt(name: string, check: () => Promise<string | undefined>): Promise<boolean> {
    const late = name.startsWith("backend ") ? "; its daemon did not attach, or the command hangs" : "";
    const timer = setTimeout(() => giveUp(new Error(`no answer in ${timeout} s${late}`)), timeout * 1000);
    const { ok, detail } = await new Promise<string | undefined>((resolve, reject) => {
      giveUp = reject;
      check().then(resolve, reject);
    }).then(
      (seen) => ({ ok: true, detail: seen }),
      (error: unknown) => ({ ok: false, detail: withAdvice(messageOf(error)) }),
    );
    clearTimeout(timer);
    if (detail !== undefined) await tell({ name, ok, detail });
    return ok;
  }
  const next: typeof attempt = async (name, check) => !stopped && attempt(name, check);

  try {
    // Each of these would fail all that follow, for the same reason.
    if (!(await next("server", () => checks.opens()))) return;
    if (!(await next("token", () => checks.token()))) return;
    if (!(await next("scratch workspace", () => checks.scratch()))) return;
    await next("strangers", () => checks.strangers());
    await next("files", () => checks.files());
    await next("large upload", () => checks.largeUpload());
    let backends: string[] = [];
    await next("backends", async () => {
      backends = await checks.backends();
      return backends.length > 0 ? undefined : "not configured: with no `backends` option, no command can run";
    });
    for (const id of backends) await next(`backend ${id}`, () => checks.backend(id));
    await next("mount driver", () => checks.driver());
    await next("undo", () => checks.undo());
    await next("R2", () => checks.bucket());
    await next("fork", () => checks.fork());
    await next("alarms", () => checks.alarms());
    if (!quick) await next("hibernation", () => checks.hibernation());
  } finally {
    if (checks.made.length > 0) await attempt("cleanup", () => checks.cleanUp());
    restoreSignals();
  }
}

async function run(): Promise<void> {
  const options = optionsOf<Options>(verify);
  const outcomes: Outcome[] = [];
  async function tell(outcome: Outcome): Promise<void> {
    outcomes.push(outcome);
    const mark = outcome.ok ? paint("green", "ok    ") : paint("red", "FAILED");
    if (!options.json) await print(`${mark} ${printable(`${outcome.name}: ${outcome.detail}`)}`);
  }
  // Never the workspace that the options name, which holds somebody's files.
  const workspace = `verify-${randomBytes(8).toString("hex")}`;
  await withClient({ ...options, workspace }, (client) => runChecks(new Checks(client), options, tell));
  const failed = outcomes.filter(({ ok }) => !ok).length;
  if (failed > 0) process.exitCode = ExitCode.failure;
  const isLocal = resolveTarget({ ...options, workspace }).url === undefined;
  const works = isLocal ? "The local server works. No deployment was tried: give its --url." : "The deployment works.";
  if (options.json) await printJson({ ok: failed === 0, checks: outcomes });
  else await print(failed === 0 ? works : `${plural(failed, "check")} failed.`);
}
