import { beforeAll, describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, type Outcome, playOnDisk, TestShell } from "../../bash/test/shell.ts";

/**
 * Options of `timeout`, and a script. The real one signals its child and then the whole group. So a trap can run twice,
 * and a program that it starts can die: these traps are builtins whose second run does not show.
 */
const CASES = [
  ["", "trap 'echo bye' EXIT; sleep 60; echo late"],
  ["--preserve-status", "trap 'echo bye; exit 3' EXIT; sleep 60"],
  ["--preserve-status", "trap 'exit 3' TERM; until [ -e never ]; do :; done"],
  ["--preserve-status", "trap 'x=caught' TERM; sleep 60; echo $x $?"],
  ["--preserve-status -s HUP", "trap 'x=caught' HUP; sleep 60 | sleep 60; echo $x $?"],
  ["--preserve-status -s INT", "trap 'x=caught' INT; y=$(sleep 60); echo $x $?"],
  ["-s USR1", "trap 'x=caught' USR1; sleep 60 & wait; echo $x $?"],
  ["--preserve-status", "trap 'exit 4' TERM; read x < <(trap '' TERM; sleep 3; echo a); echo late"],
  ["", "trap : TERM; read x < <(trap '' TERM; sleep 3; echo a); echo $? $x"],
  ["", "trap : TERM; (exec 2>&-; trap 'echo inner' EXIT; sleep 60; :); echo $?"],
  ["", "trap '' TERM; sleep 3; echo $?"],
  ["-v -k 1", "trap '' TERM; trap 'echo never' EXIT; sleep 60"],
  ["-k 1", "trap : TERM; while :; do sleep 60; done 2>/dev/null"],
  ["-s KILL", "trap 'echo never' EXIT TERM; sleep 60"],
  ["--foreground", "trap 'echo caught' TERM; sleep 3; echo $?"],
  ["--preserve-status", `bash -c "trap 'exit 5' TERM; sleep 60 & wait"`],
  ["--preserve-status -s INT", `bash -c "trap 'exit 5' INT; sleep 60"; echo after $?`],
  ["--preserve-status -s INT", "sleep 60; echo late"],
];

describe.runIf(needs(hasReal("bash", /version 5\.2\.15/), "bash 5.2.15"))("a script takes a signal as in bash", () => {
  let ours: Outcome;
  let real: Outcome;

  // Each waits for seconds, so all run side by side.
  beforeAll(async () => {
    const files = Object.fromEntries(CASES.map(([, script = ""], i) => [`script${i}`, script]));
    const jobs = CASES.map(
      ([options], i) => `{ timeout ${options} 2 bash -c "$(<script${i})" &> out${i}; echo "exit $?" >> out${i}; } &`,
    );
    const given = { command: `${jobs.join("\n")} wait; sleep 1`, files };
    real = playOnDisk(given);
    ours = await new TestShell().play(given);
  }, 60_000);

  test.for(CASES.map(([options, script], i) => [options, script, `out${i}`]))("timeout %s: %s", ([, , name = ""]) => {
    expect(ours.tree[name]).toBe(real.tree[name]);
  });
});
