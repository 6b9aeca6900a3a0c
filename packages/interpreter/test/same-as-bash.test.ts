// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bash's own expansions
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell } from "../../bash/test/shell.ts";

/** scripts.txt has one script on each line, with ⏎ for a newline, under headings. `p` shows where words begin and end. */
const TOPICS = readFileSync(new URL("scripts.txt", import.meta.url), "utf8")
  .split(/^## /m)
  .slice(1)
  .map((section) => section.trim().split("\n"));
const PRELUDE = `p() { printf '<%s>' "$@"; echo; }; `;

const shell = new TestShell();

describe.runIf(needs(hasReal("bash", /version 5\.2\.15/), "bash 5.2.15"))("a script does what it does in bash", () => {
  for (const [topic = "", ...scripts] of TOPICS) {
    describe(topic, () => {
      test.for(scripts)("%s", async (script) => {
        const given = { command: PRELUDE + script.replaceAll("⏎", "\n") };
        expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
      });
    });
  }

  test("complaints and traces have bash's words", async () => {
    const command = "cd no; cat <no; ./no; . no; [ 1 -eq a ]; set -x; export a='b c'; echo $((1+))\necho ${u:?}\n";
    expect((await shell.play({ command })).stderr).toBe(playOnDisk({ command }).stderr);
  });
});
