import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { CASES } from "./cases.ts";

const shell = new TestShell();

describe.runIf(needs(hasReal("node", /^v20\.(19|[2-9]\d)/), "Node 20"))("node does as the real one does", () => {
  test.each(CASES)("with $command", async (given) => {
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });

  test("with a package from npm", async () => {
    const names = [
      "package.json",
      "index.js",
      ...["picomatch", "scan", "parse", "utils", "constants"].map((name) => `lib/${name}.js`),
    ];
    const paths = names.map((name) => `node_modules/picomatch/${name}`);
    const given = {
      command: [
        "node",
        "-e",
        "import match from 'picomatch'; console.log(match.scan('a/**/*.{js,ts}'), match('*.js')('a.js'))",
      ],
      files: Object.fromEntries(paths.map((path) => [path, readFileSync(path)])),
    };
    expect(await shell.play(given)).toEqual({ ...playOnDisk(given), exitCode: 0 });
  });
});

test.each([
  "for (;;) try { for (;;); } catch {}",
  "/(a*)*b/.test('a'.repeat(50))",
  "Array.prototype.indexOf.call({ length: 2 ** 50 }, 1)",
  "(function again() { Promise.resolve().then(again) })()",
  "setInterval(() => {}, 1e6)",
])("a timeout ends %s", async (script) => {
  expect(await shell.run(["node", "-e", script], { timeoutMs: 200 })).toMatchObject({ exitCode: 124 });
});

test("what a script printed before it hung is not lost", async () => {
  const script = `node -e "console.log('begun'); for (;;);" > out & until [ -s out ]; do sleep 0.01; done; kill $!; cat out`;
  expect(await shell.play({ command: script })).toMatchObject({ stdout: "begun\n", exitCode: 0 });
});

test.each([
  ["require('child_process')", "the module child_process"],
  ["await import('node:http')", "the module http"],
  ["fetch('/')", "fetch"],
  ["os.cpus()", "os.cpus"],
  ["fs.statSync('.', { bigint: true })", "the option bigint"],
  ["new ArrayBuffer(1e8)", "64 MiB"],
  ["(function again() { again() })()", "nested too deeply"],
])("%s is refused by name, and no script can catch that", async (code, name) => {
  const outcome = await shell.play({
    command: ["node", "-e", `try { ${code} } catch {} fs.writeFileSync('after', '')`],
  });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome).toMatchObject({ stderr: expect.stringContaining(name) });
  expect(outcome.tree).toEqual({});
});

test("one run leaves nothing behind for the next, and draws other random numbers", async () => {
  const run = async () =>
    (await shell.run(["node", "-p", "[globalThis.n = (globalThis.n ?? 0) + 1, Math.random()].join()"])).stdout.split(
      ",",
    );
  const [first, second] = [await run(), await run()];
  expect([first[0], second[0]]).toEqual(["1", "1"]);
  expect(first[1]).not.toBe(second[1]);
});
