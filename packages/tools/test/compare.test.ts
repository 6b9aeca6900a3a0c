import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";
import { cmpCase, diffCase, patchCase } from "./edits.ts";
import { compareGenerated, Random } from "./generated.ts";

const shell = new TestShell();
const LONG_RUN_MS = 3_600_000;
const hasTools = hasReal("diff", /GNU diffutils/) && hasReal("patch", /GNU patch 2\.7/) && hasReal("git");

const TREES = `mkdir -p a/d/e b/d a/only b/kind; seq 9 > a/f; seq 2 10 > b/f; echo x | tee a/d/same b/d/same a/d/e/x a/kind b/é 'a/s p' > /dev/null
  printf 'a\\0' > a/bin; printf 'b\\0' > b/bin; ln -s f a/l; ln -s d/same b/l; : > a/empty
  touch -d '2020-01-02 03:04:05.123456789' a/* b/* a/d/* b/d/* a/d/e/x;`;
const ONE = "printf -- '--- a/f\\n+++ b/f\\n@@ -1 +1 @@\\n-a\\n+b\\n' > p;";
const git = (...lines: string[]): string => `printf '%s\\n' ${lines.map((line) => `'${line}'`).join(" ")} | patch -p1`;

function shuffled(count: number): { a: string; b: string } {
  const random = new Random(1);
  const lines = Array.from({ length: count }, (_, i) => `line ${i}\n`);
  const keyed = lines.map((line) => ({ line, key: random.below(2 ** 30) })).sort((x, y) => x.key - y.key);
  return { a: lines.join(""), b: keyed.map(({ line }) => line).join("") };
}

describe.runIf(needs(hasTools, "GNU's diff and patch, and git"))("as GNU's do,", () => {
  test.each([
    ["diff chooses and prints its hunks", 80, diffCase],
    ["cmp finds the first difference", 30, cmpCase],
    ["patch applies, shifts and rejects hunks", 60, patchCase],
  ])("%s", { timeout: LONG_RUN_MS }, async (_, count, generate) => {
    // GNU's patch skips a backup when a deleted file's inode number is used again, which tmpfs never does.
    if (existsSync("/dev/shm")) vi.stubEnv("TMPDIR", "/dev/shm");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { mistakes, equal, refused } = await compareGenerated(count, generate);
    expect(mistakes).toEqual([]);
    expect(refused).toBeLessThan(equal / 20);
  });

  test.each([
    ...[
      "a b",
      "-r a b/",
      "-rq a b",
      "-rs a b -x 'b*'",
      "-ruN a b",
      "-rNc -- a b",
      "-N a b",
      "-rP a b",
      "-r --no-dereference a b",
    ],
    ...[
      "a/f b",
      "a b/f",
      "-u none b/f -N",
      "none b/f",
      "- b < a/f",
      "-s a/f a/f",
      "a/f",
      "-uc a/f b/f",
      "--from-file a/f b/f a/l",
    ],
    ...["-r a b -X <(echo d)", "<(seq 3) <(seq 4)", "/dev/null a/f", "-y a/f a/f", "-a a/bin b/bin", "-U x a/f b/f"],
  ])("diff walks directories for `%s`", async (args) => {
    const given = { command: `${TREES} diff ${args}` };
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });

  test.each([
    `${TREES} LC_ALL=C TZ=EST5 diff -c a/f b/f; LC_ALL=C cmp a/f b/f`,
    "mkdir a b; ln -s . a/loop; ln -s . b/loop; diff -r a b",
    `${ONE} mkdir d; echo a > d/f; ln d/f d/other; chmod 750 d/f; patch -d d -p1 -i ../p; patch -d none < p`,
    `${ONE} echo a > f; patch -o - f p; patch -b f p; patch -R -B old/ f p; patch f none; echo junk | patch; patch < /dev/null`,
    `${ONE} echo a > real; ln -s real f; patch -p1 < p`,
    `${ONE} mkdir in out; echo a > out/f; ln -s ../out in/b; cd in; patch -p0 < ../p`,
    "mkdir d; echo a > f; cd d; printf -- '--- ../f\\n+++ ../f\\n@@ -1 +1 @@\\n-a\\n+b\\n' | patch -p0",
    "mkdir d; echo a > f; printf -- '--- d/../f\\n+++ d/../f\\n@@ -1 +1 @@\\n-a\\n+b\\n' | patch -p0",
    "printf -- '--- /dev/zero\\n+++ /dev/zero\\n@@ -1 +1 @@\\n-a\\n+b\\n' | patch -p0",
    `echo 1 > x; echo 2 > y; ${git("diff --git a/x b/y", "rename from x", "rename to y", "diff --git a/y b/x", "rename from y", "rename to x")}`,
    `echo 1 > x; ${git("diff --git a/x b/d/y", "copy from x", "copy to d/y", "diff --git a/x b/x", "old mode 100644", "new mode 100755")}`,
    git(
      "diff --git a/l b/l",
      "new file mode 120000",
      "--- /dev/null",
      "+++ b/l",
      "@@ -0,0 +1 @@",
      "+to",
      "\\ No newline at end of file",
    ),
    `echo 1 > x; ${git("diff --git a/x b/x", "index 1234567..89abcde 100644", "GIT binary patch", "literal 0", "HcmV?d00001")}`,
    `echo a > f; ${git("*** Begin Patch", "*** Update File: f", "@@", "-a", "+b", "*** End Patch")}`,
    `echo a > f; ${git("--- a/f", "+++ b/f", "@@ -x +1 @@", "-a", "+b")}; ${git("--- a/f", "+++ b/f", "@@ ... @@", "-a", "+b")}`,
  ])("`%s` gives the same", async (command) => {
    expect(comparable(await shell.play({ command }))).toEqual(comparable(playOnDisk({ command })));
  });

  test("diff finds the same blocks after they were shuffled", async () => {
    const widened = (text: string): string => text.replace(/.+\n/g, (line) => `${line}a ${line}b ${line}`);
    const { a, b } = shuffled(700);
    const given = { command: ["diff", "a", "b"], files: { a: widened(a), b: widened(b.slice(3000)) } };
    expect((await shell.play(given)).stdout === playOnDisk(given).stdout).toBe(true);
  });

  test("diff settles for a longer script where the shortest would take too long", async () => {
    const given = { command: ["diff", "a", "b"], files: shuffled(6000) };
    expect((await shell.play(given)).stdout === playOnDisk(given).stdout).toBe(true);
  });
});

test("a timeout stops a long diff", async () => {
  for (const [name, text] of Object.entries(shuffled(100_000))) await shell.fs.writeFile(`/workspace/${name}`, text);
  expect(await shell.run("diff -d a b", { timeoutMs: 300 })).toMatchObject({ exitCode: 124, stdout: "" });
});

test("patch refuses an ed script before it applies what comes first", async () => {
  const stdin = Buffer.from("--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\nIndex: f\n1c\nc\n.\n");
  const outcome = await shell.play({ command: ["patch"], stdin, files: { f: "a\n" } });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome.tree).toEqual({ f: "100644 a\n" });
});
