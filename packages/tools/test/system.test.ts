import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

const shell = new TestShell();

describe.runIf(needs(hasReal("env", /GNU/), "GNU's tools"))("the answer is GNU's for", () => {
  test.each([
    "env -i A=1 B=x=y",
    "env -i -0 A=1",
    "env - A=1 printenv A B",
    "env -u LANG printenv LANG",
    "env -u A=1",
    "env -C sub tee made",
    "env -C missing printenv",
    "env -C sub",
    "env -SA=1 printenv A",
    "env no-such-program",
    "env ./sub/plain",
    "env ./sub",
    "printenv -0 LANG",
    "sleep 0.01s 0m",
    "sleep 1x",
    "sleep",
    "timeout 0.05 sleep 20",
    "timeout --preserve-status -s INT 0.05 sleep 20",
    "timeout -v -k 1 .05s sleep inf",
    "timeout 20 printenv NOTHING",
    "timeout 0 printenv LANG",
    "timeout 20 no-such-program",
    "timeout -s NOSUCH 1 sleep 0",
    "timeout x sleep 0",
    "nice -n 5 printenv LANG",
    "nice -5 printenv NOTHING",
    "nice -n x printenv",
    "nproc extra",
    "uname",
    "uname -o -s",
    "uname extra",
    "id -n",
    "which no-such-program sub/plain",
  ])("%s", async (line) => {
    const given = { command: line.split(" "), files: { "sub/plain": "" } };
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });
});

test
  .runIf(needs(hasReal("stat", /GNU/), "GNU's tools"))
  .each([
    "ln -s /bin/sh mine; ./mine -c 'echo $((1 + 1))'",
    "echo abc > f; stat -f%z f 2>/dev/null || stat -c%s f",
    "date -v-1d +%Y 2>/dev/null || date -d @0 +%Y",
  ])("a portable script does as on Linux: %s", async (command) => {
  expect(comparable(await shell.play({ command }))).toEqual(comparable(playOnDisk({ command })));
});

describe("the converters", () => {
  const files = { "a.csv": "\ufeffname,n\r\ncafé,2\r\nb,1\r\n", "latin.csv": Buffer.from("n\ncaf\xe9\n", "latin1") };
  const text = (bytes) => Buffer.from(bytes, "latin1").toString();

  test("read files and standard input, with a BOM or CRLF too", async () => {
    const sorted = await shell.play({ command: ["xan", "sort", "-s", "name", "a.csv"], files });
    expect(text(sorted.stdout)).toBe("name,n\nb,1\ncafé,2\n");
    const page = await shell.play({ command: ["html-to-markdown"], stdin: "<h1>Café ☕</h1>" });
    expect(text(page.stdout)).toBe("# Café ☕\n");
  });

  test("store the files that they write", async () => {
    const { tree } = await shell.play({ command: ["xan", "partition", "n", "-o", "out", "a.csv"], files });
    expect(text(tree["out/2.csv"])).toBe("100644 name,n\ncafé,2\n");
  });

  test("refuse another encoding, and input that would hold the thread", async () => {
    expect(wasRefused(await shell.play({ command: ["xan", "count", "latin.csv"], files }))).toBe(true);
    expect(wasRefused(await shell.play({ command: ["xan", "count"], stdin: "1\n".repeat(2_200_000) }))).toBe(true);
  });
});
