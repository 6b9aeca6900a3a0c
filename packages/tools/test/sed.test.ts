import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";
import { localCore } from "../../workspace/test/local-workspace.ts";

const shell = new TestShell();
const files = { a: "one\ntwo\nthree\n", b: "x\ny", wide: "éa,üb\n", long: "some text, 123\n".repeat(20_000) };

describe.runIf(needs(hasReal("sed", /GNU sed\) 4\.9/), "GNU sed 4.9"))("sed does as GNU's does", () => {
  test.each([
    ["-i keeps the mode", "chmod 751 a; sed -i s/o/0/ a"],
    ["-i parts a hard link", "ln a c; sed -i 1d a"],
    ["-i replaces a symlink", "ln -s a c; sed -i 1d c"],
    ["-i backs a symlink up as a symlink", "ln -s a c; sed -i.old 1d c"],
    ["--follow-symlinks edits the target", "mkdir d; ln -s ../a d/c; ln -s d/c e; sed -i~ --follow-symlinks '1d;F' e"],
    ["-i edits a file twice that is named twice", "ln -s a c; sed -i 1d a ./a c"],
    ["-i reads a backup that it just made", "sed -i.old 1d a a.old"],
    ["r sees an earlier edit", "sed -i '1r a' a b"],
    ["a backup can go to a folder", "mkdir d; sed -i'd/*.old' 1d a"],
    ["a backup that fails leaves the file", "sed -i'd/*' 1d a; echo $?"],
    ["a directory ends -i after the files before it", "mkdir d; sed -i 1d a d b; echo $?"],
    ["-i leaves an open descriptor on the old file", 'while read -r x; do sed -i "/$x/d" a; echo "$x"; done < a'],
    ["q under -i drops the rest", "sed -i 2q a b"],
    ["-ie takes e for a suffix", "sed -ie 1d a"],
    ["-i with an empty word takes that for the script", "sed -i '' s/o/0/ a"],
    ["-E counts only for the scripts after it", "sed -e 's/(o)/0/' -E -e 's/(t)/7/' a"],
    ["q leaves the rest of a file to the next reader", "{ sed 1q; sed s/^/-/; } < a"],
    ["-u leaves the rest of a pipe", "cat a | { sed -u 1q; sed s/^/-/; }"],
    ["q ends an endless pipe", "yes | sed 3q"],
    ["G and H carry a missing newline along", "sed G b; sed 'H;$!d;x' b"],
    ["l wraps with the separator", "sed -z 'l 6' a; sed -n -l 4 l wide; COLS=5 sed -n l a"],
    ["an empty match steps by bytes with a simple pattern", "sed 's/x*/-/g;p;s/[^ ]*$//' wide; sed 's/x*/-/2' wide"],
    ["an empty match steps by characters with a range", "sed 's/[0-9]*/-/g' wide"],
    ["bytes from escapes join into characters", "sed 's/\\xc3\\xa9/\\xe2\\x82\\xac/;s/^./[&]/' wide"],
    ["e runs commands", "sed '1e echo hi' b; sed 's/^/echo -/e' b; echo 'echo a; echo b' | sed e"],
    ["a script with an error still empties the file of w", "sed -e 'w a' -e k b"],
    ["r reads standard input", "echo in | sed '1r /dev/stdin' b; cat a | sed 'R /dev/stdin' b"],
    ["#n on the first line is -n", "printf '#n\\n2p' > s; sed -f s a"],
    ["#n need not be all of the line", "sed -e '#no' -e = a"],
    ["a line's number wraps at 64 bits", "sed 18446744073709551617q a"],
    ["a byte can be a delimiter", "printf 's\\316o\\3160\\316' > s; LC_ALL=C sed -f s a; sed -f s a"],
    ["the sandbox forbids files", "sed --sandbox 'w c' a"],
    ["a file of many pieces keeps its lines", "sed -i -E '$!N;s/([0-9]+)\\n(s)/\\2\\1/;$=' long"],
    ["a whole file fits in the pattern space", "sed -i ':a;N;$!ba;s/\\n/ /g;y/e/E/' long"],
  ])("%s", async (_, command) => {
    const given = { command, files: command.includes("long") ? files : { ...files, long: "" } };
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });
});

describe("sed -i leaves the file as it was", () => {
  test("when the time is up", async () => {
    await shell.fs.writeFile("/workspace/endless", "a\nb\n");
    const { exitCode } = await shell.run(["sed", "-i", "s/a/x/;2{:a;ba}", "endless"], { timeoutMs: 50 });
    expect(exitCode).toBe(124);
    expect(await shell.fs.readFile("/workspace/endless", "utf8")).toBe("a\nb\n");
  });

  test.each([
    ["the pattern space outgrows memory", "/y/{:a;G;h;ba}"],
    ["a later file needs too many steps", "s/^/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/;/y/s/\\(a*\\)*\\1$//"],
  ])("when %s", async (_, script) => {
    const outcome = await shell.play({
      command: ["sed", "-i", `s/o/0/;${script}`, "a", "b"],
      files: { a: "o", b: "y" },
    });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.tree).toEqual({ a: "100644 o", b: "100644 y" });
  });

  test("when the workspace is full", async () => {
    const small = new TestShell(localCore({ maxBytes: 1 << 20 }));
    const noise = Array.from({ length: 40 }, () => Buffer.from(crypto.getRandomValues(new Uint8Array(65_536))));
    const given = { command: ["sed", "-i.old", "r /dev/stdin", "a"], stdin: Buffer.concat(noise), files: { a: "o\n" } };
    expect(await small.play(given)).toEqual({
      stdout: "",
      stderr: expect.stringContaining("No space left on device"),
      exitCode: 4,
      tree: { a: "100644 o\n" },
    });
  });
});
