import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { hasReal, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { Random } from "../generated.ts";
import { generateFind, generateTree, quoted } from "./find-programs.ts";

/** Making a tree on the disk takes a process for each file, so many calls share one. */
const CASES_PER_TREE = 100;
const FIRST = Number(process.env.DWS_TEST_SEED ?? 0);
const COUNT = Number(process.env.DWS_TEST_CASES ?? 200);

/** A call that may change the tree gets a copy, and what is left of that is listed. */
function scriptOf({ argv, changes }: ReturnType<typeof generateFind>): string {
  const call = argv.map(quoted).join(" ");
  if (!changes) return `cd tree; ${call}`;
  return `rm -rf copy; cp -a tree copy; cd copy; ${call}; code=$?; cd ..; find copy -printf '%p %y %m %l\\n'; exit $code`;
}

/** One bash runs them all, since it starts a process much faster than Node does. */
function runReal(setup: string, scripts: string[]) {
  const cwd = mkdtempSync(join(tmpdir(), "dws-find-"));
  try {
    const calls = scripts.map((script, i) => `(${script}) </dev/null >${i}.out 2>${i}.err; echo $?`);
    const env = { PATH: "/usr/bin:/bin", LANG: "C.UTF-8", TZ: "UTC" };
    const codes = execFileSync("bash", [], { cwd, env, input: [`(${setup})`, ...calls].join("\n"), encoding: "utf8" });
    return scripts.map((_, i) => ({
      stdout: readFileSync(join(cwd, `${i}.out`), "latin1"),
      stderr: readFileSync(join(cwd, `${i}.err`), "latin1"),
      exitCode: Number(codes.split("\n")[i]),
    }));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** A disk lists a directory in an order of its own. */
const inAnyOrder = ({ stdout, stderr, exitCode }) => ({
  lines: stdout.split(/(?<=[\n\0])/).sort(),
  complained: stderr !== "",
  exitCode,
});

test.runIf(needs(hasReal("find", /GNU findutils\) 4\.9/), "GNU find 4.9"))(
  "generated calls of find do as GNU's do",
  async () => {
    const mistakes: unknown[] = [];
    let refused = 0;
    for (let first = FIRST; first < FIRST + COUNT; ) {
      const group = Math.floor(first / CASES_PER_TREE);
      const end = Math.min(FIRST + COUNT, (group + 1) * CASES_PER_TREE);
      const tree = generateTree(new Random(-2 - group), Math.floor(Date.now() / 1000));
      const setup = `mkdir tree; cd tree\n${tree.script}`;
      const calls = Array.from({ length: end - first }, (_, i) => generateFind(new Random(first + i), tree));
      const shell = new TestShell();
      expect(await shell.run(setup)).toEqual({ stdout: "", stderr: "", exitCode: 0 });
      for (const [i, real] of runReal(setup, calls.map(scriptOf)).entries()) {
        const ours = await shell.run(scriptOf(calls[i]));
        if (wasRefused(ours) && ours.stdout === "" && !calls[i].changes) refused++;
        else if (!isDeepStrictEqual(inAnyOrder(ours), inAnyOrder(real))) {
          mistakes.push({ seed: first + i, argv: calls[i].argv, ours, real });
        }
      }
      first = end;
    }
    const equal = COUNT - refused - mistakes.length;
    if (process.env.DWS_TEST_CASES) console.log(`${equal} equal, ${refused} refused, ${mistakes.length} wrong`);
    expect(mistakes.slice(0, 10)).toEqual([]);
    expect(refused / COUNT).toBeLessThan(0.02);
  },
  60_000 + 200 * COUNT,
);
