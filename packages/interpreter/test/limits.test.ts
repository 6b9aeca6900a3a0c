// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bash's own expansions
import { describe, expect, test } from "vitest";
import { TestShell, wasRefused } from "../../bash/test/shell.ts";
import { Refusal } from "../../process/src/errors.ts";
import { foreseeBuiltin, parse } from "../src/index.ts";

const shell = new TestShell();

describe("a refusal ends the whole script, with no trap, from", () => {
  test.each([
    ["a condition", "if ulimit -n 2>/dev/null; then :; fi"],
    ["a stage of a pipeline", "while :; do :; done | ulimit | sleep 100"],
    ["a substitution", "echo $(ulimit) > written"],
    ["a substitution in a redirection", ": > written$(ulimit)"],
    ["a background job", "ulimit & sleep 100"],
    ["a process substitution", "cat <(ulimit)"],
    ["another shell", "env bash -c 'trap \": > written\" EXIT; ulimit' || :"],
    ["a program", "tee -p"],
  ])("%s", async (_, script) => {
    const outcome = await shell.play({ command: `trap ': > trapped' EXIT ERR; ${script}; : > after` });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.tree).toEqual({});
  });
});

test.each([
  ["a string that doubles", "x=a; while :; do x=$x$x; done"],
  ["many large variables", "x=a; for i in {1..24}; do x=$x$x; done; for i in {1..99}; do declare v$i=$i$x; done"],
  ["endless recursion", "f() { f; }; f"],
  ["endless eval", `x='eval "$x"'; eval "$x"`],
  ["endless subshells", "f() { echo $(f); }; f"],
  ["endless arithmetic", "a=b b=a; echo $((a))"],
  ["arithmetic that doubles", 'v0=1; for i in {1..40}; do declare v$i="v$((i-1))+v$((i-1))"; done; echo $((v40))'],
  ["much arithmetic in one command", "v=$(printf 1+%.0s {1..9999})1; let $(printf 'v %.0s' {1..99999})"],
  ["a change of case that cannot rest", "x=ab; for i in {1..20}; do x=$x$x; done; : ${x^^[a-z]}"],
  ["an empty list beside an empty element", `a=('') b=(); echo "\${a[@]/x}\${b[@]}"`],
  ["a default for one empty element in a pattern", "a=(''); [[ x == ${a[@]:-x} ]]"],
  ["a list within an operator, with an unusual IFS", "IFS=:; a=(''); echo ${PWD+${a[@]}}"],
  ["an edited list in an assignment, with an unusual IFS", "IFS=:; set a b; v=${@/%a/&}"],
  ["a slice in an assignment, with an unusual IFS", 'IFS=:; set a b; v="${@:1}"'],
  ["too many braces", `echo ${"{1..9}".repeat(8)}`],
  ["deep nesting", `${"{ ".repeat(5000)}:${"; }".repeat(5000)}`],
  ["subscripts that are read twice at each depth", `${"a[$(".repeat(40)}:${")]".repeat(40)}`],
  ["endless input", "x=$(cat /dev/zero)"],
  ["a job that would outlive the command", "sleep 100 >/dev/null 2>&1 &"],
  ["a process that outlives its killed parent", `timeout 0.5 bash -c "(trap '' TERM; sleep 100); :"`],
  ["a coprocess", "coproc cat"],
  ["job control", "set -m"],
])("%s is refused", async (_, command) => {
  expect(wasRefused(await shell.run(command))).toBe(true);
});

test.each([
  "while :; do :; done",
  "trap '' TERM; trap 'while :; do :; done' EXIT; for ((;;)); do x=$(:); done",
  "while :; do :; done & while :; do :; done | read x",
  "x=$(printf %0200000d 0); echo ${x//0*1/}",
])("a timeout ends %s", async (command) => {
  expect((await shell.run(command, { timeoutMs: 100 })).exitCode).toBe(124);
});

test("an unknown command gives 127 and advice, and the script goes on", async () => {
  expect(await shell.run("gcc a.c; echo $?")).toMatchObject({
    stdout: "127\n",
    stderr: expect.stringContaining("bash: gcc: command not found\nUse another backend.\n"),
    exitCode: 0,
  });
});

test("output that cannot be stored fails the command that redirected it", async () => {
  const fill =
    "x=$(printf %01000000d 0); for i in {1..40}; do echo $x >> /tmp/full || break; done; echo $((i < 40)); rm /tmp/full";
  expect(await shell.run(fill)).toMatchObject({ stdout: "1\n", stderr: expect.stringContaining("No space left") });
});

test("what a script has written is stored while it waits", async () => {
  const running = shell.run("exec > waiting; echo a; until [ -e go ]; do sleep 0.1; done");
  await expect
    .poll(() => shell.fs.readFile("/workspace/waiting", "utf8").catch(String), { timeout: 20_000 })
    .toBe("a\n");
  await shell.fs.writeFile("/workspace/go", "");
  expect((await running).exitCode).toBe(0);
});

test("the tree tells which words are literal, and builtins' refusals are known before they run", () => {
  const words = [{ literal: "grep" }, { literal: "a b" }, { literal: undefined }, { literal: undefined }];
  expect(parse("grep 'a b' $x *.ts").items).toMatchObject([{ command: { kind: "simple", words } }]);
  for (const argv of [["ulimit"], ["set", "-em"], ["shopt", "-s", "extdebug"], ["exec", "-l", "a"]]) {
    expect(() => foreseeBuiltin(argv)).toThrow(Refusal);
  }
  for (const argv of [
    ["set", "-euo", "pipefail"],
    ["read", "-z"],
  ])
    expect(() => foreseeBuiltin(argv)).not.toThrow();
});
