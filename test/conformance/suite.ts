/**
 * The one filesystem suite. An implementation joins it with a test file that calls `conformance`.
 * DWS_CONFORMANCE_SEEDS sets how many random sequences run.
 */
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needs } from "../harness/needs.ts";
import { kernelOperations } from "./adapters.ts";
import { CASES } from "./cases.ts";
import { randomSteps } from "./random.ts";
import { describeTree, outcome, type Step } from "./steps.ts";
import type { Subject } from "./subject.ts";

const SEEDS = Number(process.env.DWS_CONFORMANCE_SEEDS ?? 10);
const STEPS_PER_SEED = 80;

/** Whether a step is one that means the same everywhere. Node makes these three out of several system calls. */
async function isComparable(disk: Subject, step: Step): Promise<boolean> {
  const look = (how: "stat" | "lstat", path: string) => outcome(disk, [how, path]);
  if (step[0] === "copyFile")
    return (
      (await look("stat", step[1])).size >= 0 &&
      (await look("lstat", step[2])) === "ENOENT" &&
      (await look("stat", join(step[2], ".."))) !== "ENOENT"
    );
  if (step[0] !== "mkdirs") return true;
  const prefixes = step[1].split("/").map((_, i, names) => names.slice(0, i + 1).join("/"));
  for (const prefix of prefixes) {
    if ((await look("lstat", prefix)).type === "symlink" && typeof (await look("stat", prefix)) === "string")
      return false;
  }
  return true;
}

/** Where two faults apply at once POSIX allows either code, and Linux reports the first. */
async function alsoAllowed(disk: Subject, step: Step, code: unknown): Promise<unknown[]> {
  if (step[0] !== "rename" || code !== "ENOTEMPTY") return [];
  const source = await outcome(disk, ["lstat", step[1]]);
  return source.nlink === undefined ? [] : ["EISDIR"];
}

export function conformance(name: string, start: () => Promise<Subject> | Subject, runnable = true): void {
  // The suite also runs under Bun, which has no `runIf`.
  describe.skipIf(!(runnable && needs(process.platform === "linux", "a Linux disk to compare with")))(
    `${name} agrees with the local disk`,
    () => {
      let subject: Subject;
      let diskRoot: string;
      let cases = 0;
      beforeAll(async () => {
        process.umask(0o022);
        diskRoot = await realpath(await mkdtemp(join(tmpdir(), "dws-oracle-")));
        subject = await start();
      });
      afterAll(async () => {
        await subject?.stop?.();
        await rm(diskRoot, { recursive: true, force: true });
      });

      async function compare(steps: Step[]): Promise<void> {
        const folder = `/case-${++cases}`;
        const disk = { fs: kernelOperations, root: diskRoot + folder };
        const ours = { fs: subject.fs, root: subject.root + folder };
        for (const { fs, root } of [disk, ours]) await fs.mkdir(root, { recursive: false });
        const done: string[] = [];
        for (const step of steps) {
          if (!(await isComparable(disk, step))) continue;
          const expected = await outcome(disk, step);
          const actual = await outcome(ours, step);
          if (!(await alsoAllowed(disk, step, expected)).includes(actual)) {
            expect(actual, `${JSON.stringify(step)} after ${done.join("")}`).toEqual(expected);
          }
          if (expected === "done") done.push(JSON.stringify(step));
        }
        const tree = await describeTree(disk);
        expect(await describeTree(ours)).toEqual(tree);
        const behind = await subject.behind?.();
        if (behind) expect(await describeTree({ fs: behind.fs, root: behind.root + folder })).toEqual(tree);
      }

      test.each(Object.entries(CASES))("%s", (_, steps) => compare(steps));
      test.each(Array.from({ length: SEEDS }, (_, i) => i + 1))("random steps from seed %i", (seed) =>
        compare(randomSteps(seed, STEPS_PER_SEED)),
      );
    },
  );
}
