import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { type Case, comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { compareGenerated, refusedShare } from "../../../tools/test/generated.ts";
import { CASES, FILES } from "./cases.ts";
import { FORMAT_CASES } from "./formats.ts";
import { generate } from "./generator.ts";

const shell = new TestShell();

/** The real one warns of every `<<` that its way to merge will change. */
function playReal(given: Case) {
  const outcome = playOnDisk(given);
  return { ...outcome, stderr: outcome.stderr.replace(/^.*yaml-fix-merge-anchor-to-spec.*\n/gm, "") };
}

describe.runIf(needs(hasReal("yq", /mikefarah.*v4\.53/), "mikefarah's yq 4.53"))("yq does as the real one does", () => {
  test.each([...CASES, ...FORMAT_CASES])("with $command", async (given) => {
    expect(comparable(await shell.play(given))).toEqual(comparable(playReal(given)));
  });

  test("with generated documents and expressions", async () => {
    const tally = await compareGenerated(40, generate, playReal);
    expect(tally.mistakes).toEqual([]);
    expect(refusedShare(tally)).toBeLessThan(0.15);
  });
});

async function edited(content: string, expression: string): Promise<string> {
  const { tree, stderr } = await shell.play({
    command: ["yq", "-i", expression, "f.yml"],
    files: { "f.yml": content },
  });
  expect(stderr).toBe("");
  return Buffer.from(tree["f.yml"]?.slice("100644 ".length) ?? "", "latin1").toString();
}

const LOOSE = FILES["loose.yml"].replace("a:   1", "a: 1");

test.each([
  ["blank lines, indents and folded text", LOOSE],
  ["CRLF", LOOSE.replaceAll("\n", "\r\n")],
  ["a byte order mark", `\ufeff${LOOSE}`],
  ["anchors and huge integers", `${FILES["anchors.yml"]}big: 123456789012345678901234567890\nb:\n  c: 'x'\n`],
])("-i changes one value, and keeps %s", async (_, content) => {
  expect(await edited(content, '.b.c = "new"')).toBe(content.replace("'x'", "'new'"));
});

test("-i lines a new entry up with its neighbours", async () => {
  expect(await edited("a:\n    l:\n    - 1 # one\n\nb: 1\n", ".a.l += 2 | .a.m = 3")).toBe(
    "a:\n    l:\n    - 1 # one\n    - 2\n    m: 3\n\nb: 1\n",
  );
});

test.each([
  ["an operator that it lacks", ".a = now", "f.yml", "a: 1\n"],
  ["a format that it lacks", ".a = 1", "f.hcl", "a = 2"],
  ["XML with an element left open, which yq would drop", ".a.b = 1", "f.xml", "<a><b>2</b>"],
  ["text among elements, which yq would drop", ".a.b = 1", "f.xml", "<a>x<b/>y</a>"],
  ["a TOML value that yq would move into a table", ".b = 1", "f.toml", "[a]\nc = 1\n"],
  ["quoted text that goes on with no indent", ".b = 1", "f.yml", 'a: "x\ny"\n'],
  ["a comment that it would lose", ".a += 3", "f.yml", "a: [\n  1, # one\n  2]\n"],
  ["an integer in JSON that yq would round", ".b = 1", "f.json", '{"a": 12345678901234567891}'],
  ["a sum with a TOML number that it cannot read", ".a += 1", "f.toml", "a = 0x10\n"],
  ["an alias whose anchor would be gone", "del(.a)", "f.yml", "a: &x 1\nb: *x\n"],
  ["bytes that are not UTF-8", ".b = 1", "f.yml", Buffer.from("a: \xff\n", "latin1")],
  ["data without bounds", ".a[99999999] = 1", "f.yml", "a: []\n"],
])("-i refuses %s, and leaves the file alone", async (_, expression, name, content) => {
  const outcome = await shell.play({ command: ["yq", "-i", expression, name], files: { [name]: content } });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome.tree).toEqual({ [name]: `100644 ${Buffer.from(content).toString("latin1")}` });
});

test("a timeout ends nested loops", async () => {
  const command = ["yq", ".[] ref $a | .[] ref $b | .[] ref $c | $none"];
  expect(await shell.run(command, { stdin: "- 1\n".repeat(1000), timeoutMs: 200 })).toMatchObject({ exitCode: 124 });
});
