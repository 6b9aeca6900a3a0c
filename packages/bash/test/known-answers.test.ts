import { Buffer } from "node:buffer";
import { expect, test } from "vitest";
import cases from "./known-answers.json" with { type: "json" };
import { TestShell } from "./shell.ts";

const shell = new TestShell();

// The answers are those of bash and GNU's tools in an empty directory, so this needs neither.
test.each(cases.map(({ script, ...answer }) => [script, answer]))(
  "the answer is bash's for %j",
  async (command, answer) => {
    const { stdout, stderr, exitCode } = await shell.play({ command });
    expect({ stdout: Buffer.from(stdout, "latin1").toString(), exitCode }, stderr).toEqual(answer);
  },
);
