import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

const shell = new TestShell();

describe.runIf(needs(hasReal("time", /GNU/), "GNU time"))("the program time does as GNU's does", () => {
  test.each([
    "command time -f '%C\\t%x %%' sh -c 'echo a; exit 3'",
    "/usr/bin/time -qf one -o log false; command time -af two -o log true",
    "{ command time -p false; TIME='%E %e' command time true; } 2>&1 | tr 1-9 0",
  ])("with %s", async (command) => {
    expect(await shell.play({ command })).toEqual(playOnDisk({ command }));
  });
});

test("the program time refuses to report memory, before it starts the command", async () => {
  const outcome = await shell.play({ command: ["time", "-f", "%M", "touch", "a"] });
  expect([wasRefused(outcome), outcome.tree]).toEqual([true, {}]);
});
