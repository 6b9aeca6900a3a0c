import { spawnSync } from "node:child_process";
import { DRIVER_NAMES, obstacleTo } from "../../../wsd/src/driver-choice.ts";
import { diagnoseFuse } from "../../../wsd/src/fuse/diagnose.ts";
import { builtFile } from "../built-files.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { ExitCode } from "../errors.ts";
import { workerdPath } from "../runtime/server.ts";
import { paint, print, printJson } from "../terminal.ts";

type Check = ReturnType<typeof diagnoseFuse>["checks"][number];

const REINSTALL = "install this package again, with its optional dependencies";

const VERDICTS = {
  kernel: "This machine can mount a workspace.",
  libfuse: "This machine can mount a workspace, with the slower libfuse driver.",
  mirror: "This machine has no FUSE, so a workspace is mirrored to a plain folder.",
};

/** Each probe is a process of its own, because a native module that does not fit can crash its host. */
function probe(name: string, program: string, args: string[], fix: string): Check {
  const { status, signal, stdout, stderr, error } = spawnSync(program, args, { cwd: builtFile("."), encoding: "utf8" });
  if (status === 0) return { name, ok: true, detail: stdout.split("\n")[0] ?? "" };
  const detail = error?.message ?? /^\w*Error.*/m.exec(stderr)?.[0] ?? (stderr.split("\n")[0] || `ended by ${signal}`);
  return { name, ok: false, detail, fix };
}

const probeModule = (name: string, use: string, fix: string): Check =>
  probe(name, process.execPath, ["-p", `const m = require("${name}"); ${use}; "loads"`], fix);

function programChecks(): Check[] {
  return [
    probe("workerd", workerdPath(), ["--version"], "use macOS, or Linux with glibc 2.35 or later"),
    probe("bash", "bash", ["--version"], "install bash"),
    probeModule(
      "better-sqlite3",
      'new m(":memory:")',
      "run `npm rebuild better-sqlite3`; it may need python3, make and a C++ compiler",
    ),
    probeModule("@napi-rs/blake-hash", 'm.blake3("")', REINSTALL),
  ];
}

export const doctor = defineCommand("doctor", "say what this machine lacks to mount a workspace, and the fix", [
  "dws doctor",
]).action(run);

async function run(): Promise<void> {
  const fuse = diagnoseFuse();
  const programs = programChecks();
  const checks = [...fuse.checks, ...programs];
  // The mirror needs no FUSE, so what FUSE lacks only decides the driver.
  const ok = programs.every((check) => check.ok);
  const driver = ok ? DRIVER_NAMES.find((name) => !obstacleTo(name)) : undefined;
  if (!ok) process.exitCode = ExitCode.failure;
  if (optionsOf(doctor).json) return printJson({ ok, driver: driver ?? null, checks });
  for (const check of checks) {
    await print(`${check.ok ? paint("green", "ok     ") : paint("red", "missing")} ${check.name}: ${check.detail}`);
    if (!check.ok && check.fix) await print(`        fix: ${check.fix}`);
  }
  await print(driver ? VERDICTS[driver] : "This machine cannot mount a workspace yet.");
}
