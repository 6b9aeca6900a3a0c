import { beforeAll, describe, expect, test } from "vitest";
import { TestShell, wasRefused } from "./shell.ts";

const shell = new TestShell();

describe("the verdict on a script", () => {
  beforeAll(async () => {
    await shell.fs.mkdir("sub");
    await shell.fs.writeFile("sub/light.sh", "#!/bin/sh\nwc -l < f\n", { mode: 0o755 });
    await shell.fs.writeFile("heavy.sh", "#!/usr/bin/env bash\necho start\nnpm test\n", { mode: 0o755 });
    await shell.fs.writeFile("tool.py", "#!/usr/bin/env python3\n", { mode: 0o755 });
    await shell.fs.writeFile("again.sh", ". ./again.sh\n");
    await shell.run("echo here > /tmp/here");
  });

  test.each([
    "echo x >> f && sort f | uniq -c",
    'f() { cat "$1"; }; for x in *.txt; do f "$x"; done',
    "echo npm install; cat <<EOF\npython3 x\nEOF",
    "bash -euo pipefail -c 'wc -l f'",
    "cd sub && ./light.sh",
    "(cd sub); . sub/light.sh",
    "timeout 5 env A=1 sort f",
    "command -v sort && /usr/bin/sort f",
    "sort --no-such-option f",
    "sort f > /tmp/sorted; wc -l /tmp/sorted",
    "cat /tmp/here",
    "trap 'echo bye' EXIT",
  ])("is that it can run %j", async (script) => {
    expect(await shell.judge(script)).toBe("can");
  });

  test.each([
    "echo x >> f && npm test",
    "if false; then python3 x.py; fi",
    "echo $(echo `make`)",
    "cat <<EOF\n$(make)\nEOF",
    `x=\${y:-$(make)}`,
    "a=($(make))",
    "[[ -n $(make) ]]",
    "cat < <(make)",
    "f() { cargo build; }",
    "timeout 5 env A=1 npm ci",
    "command npm ci",
    "exec npm start",
    "eval 'npm ci'",
    "trap 'docker stop x' EXIT",
    "sh -c 'bash -c \"npm ci\"'",
    "./heavy.sh",
    "bash heavy.sh",
    "./tool.py",
    "tee -p f",
    "ulimit -n",
    "select x in a; do :; done",
    "echo > /dev/tcp/localhost/80",
    ["npm", "ci"],
  ])("is that it cannot run %j", async (script) => {
    expect(await shell.judge(script)).toBe("cannot");
  });

  test.each([
    "$EDITOR f",
    'eval "$line"',
    "echo 'npm ci' > sub/light.sh; sub/light.sh",
    "./missing.sh",
    ". ./again.sh",
    "echo 'npm ci' | bash",
    "which npm",
    "command -v npm",
    "cat /etc/os-release",
    "cat /tmp/from-a-container.log",
    "echo 'print(1)' > /tmp/for-later.py",
    "export PATH=bin:$PATH; sort f",
    "kill 1234",
    "if then",
  ])("is that it might run %j", async (script) => {
    expect(await shell.judge(script)).toBe("might");
  });
});

describe("a script that would be refused part of the way through", () => {
  test("is refused before anything is written, if its text shows that", async () => {
    const outcome = await shell.play({ command: "echo x >> f && echo y | tee -p g" });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.stderr).toContain("Nothing had run");
    expect(outcome.tree).toEqual({});
  });

  test("writes nothing that a container would write again", async () => {
    const { exitCode, stderr, tree } = await shell.play({ command: "echo x >> f && npm test" });
    expect({ exitCode, tree }).toEqual({ exitCode: 127, tree: {} });
    expect(stderr).toMatch(/^bash: npm: command not found\n.*\nNothing had run/);
  });

  test("otherwise ends there whatever its redirections, and says what has run", async () => {
    const command = "o=-p; echo x >> f; if tee $o g 2>/dev/null; then echo yes; else echo no; fi; echo y >> f";
    const outcome = await shell.play({ command });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.stderr).toMatch(/Before `tee \$o g 2>\/dev\/null`, these had already run.*\n {2}echo x >> f\n$/);
    expect(outcome).toMatchObject({ stdout: "", tree: { f: "100644 x\n" } });
  });

  test.each([
    "echo x > f; npm test 2>/dev/null || cat f",
    "echo x > f; command -v npm && npm test; cat f",
    "echo x > f; if [ -e g ]; then tee -p; fi; cat f",
    "npm() { cat f; }; echo x > f; npm",
    "echo x > f; no-such-name 2>/dev/null; cat f",
    "echo x > f; cat f; exit; tee -p",
  ])("still runs where it is ready for that: %s", async (command) => {
    expect(await shell.play({ command })).toMatchObject({ stdout: "x\n", exitCode: 0 });
  });
});
