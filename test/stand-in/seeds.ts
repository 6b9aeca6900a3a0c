/** Runs the job on the stand-in, and judges it by the same steps on a plain disk. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { startPlatform } from "../../packages/workspace/test/container/platform.ts";
import { seeded } from "../../packages/wsd/test/simulator/random.ts";
import { bash } from "../harness/child.ts";
import { hasFuse, needs } from "../harness/needs.ts";

const GIT = `export GIT_{AUTHOR,COMMITTER}_{NAME=agent,EMAIL=agent@example.com,DATE=2026-01-01T00:00:00Z}`;
/** Random bytes do not compress, so `model.bin` and git's pack each take several objects in the bucket. */
const ORIGIN = `
  mkdir -p dependency origin/src origin/vendor
  echo '{ "name": "dependency", "version": "1.0.0", "bin": { "greet": "greet.js" } }' > dependency/package.json
  printf '#!/usr/bin/env node\\n' > dependency/greet.js
  for i in $(seq 40); do seq $i 900 > dependency/$i.txt; done
  head -c 3M /dev/urandom > dependency/model.bin
  cd origin
  npm pack --silent ../dependency --pack-destination vendor
  echo '{ "name": "app", "scripts": { "test": "greet && node test.js > report.txt" } }' > package.json
  echo 'require("node:assert").equal(require("./src/sum.js")(2, 3), 5); console.log("pass")' > test.js
  echo 'module.exports = (a, b) => a - b;' > src/sum.js
  echo node_modules > .gitignore
  npm install --silent --offline --no-audit --cache ../npm-cache ./vendor/dependency-1.0.0.tgz
  ${GIT}; git init -q -b main; git add -A; git commit -qm first; git gc -q`;
/** All but git's own files, which hold times and inode numbers, and then git's word on those. */
const DESCRIBE = `cd app
  find . -name .git -prune -o -printf '%y %m %p %l\\n' | sort
  find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha256sum
  git fsck --strict --no-dangling; git status --porcelain; git log --format='%H %s'`;

const stepsIn = (folder) => [
  { name: "clone", script: `git clone -q --no-hardlinks ${folder}/origin app` },
  { name: "install", script: `cd app; npm ci --silent --offline --no-audit --cache ${folder}/npm-cache` },
  { path: "app/src/sum.js", content: "module.exports = (a, b) => a + b;\n" },
  { name: "test", script: "cd app; npm test --silent" },
  { name: "commit", script: `cd app; ${GIT}; git add -A && git commit -qm 'Mend the sum'` },
  { name: "mistake", script: "cd app; rm -r src node_modules .git/refs; echo junk > test.js", undone: true },
];

export function testSeeds(seeds: number[]): void {
  describe.runIf(needs(hasFuse, "FUSE"))("an agent's job on a platform with faults", () => {
    const folder = mkdtempSync(join(tmpdir(), "dws-stand-in-"));
    const steps = stepsIn(folder);
    const totals = { lost: 0, containers: 0 };
    let platform;
    let expected;

    beforeAll(async () => {
      await bash(ORIGIN, folder);
      const disk = join(folder, "disk");
      mkdirSync(disk);
      for (const { script, path, content, undone } of steps) {
        if (script === undefined) writeFileSync(join(disk, path), content);
        else if (!undone) await bash(script, disk);
      }
      expected = await bash(DESCRIBE, disk);
      platform = await startPlatform({}, { entry: new URL("./worker.ts", import.meta.url) });
    });
    afterAll(async () => {
      await platform?.stop();
      rmSync(folder, { recursive: true });
      console.log(`over ${seeds.length} seeds: ${JSON.stringify(totals)}`);
    });

    test.concurrent.for(seeds)("ends with the right tree, for seed %i", async (seed, { expect }) => {
      const ws = platform.workspace(`seed-${seed}`);
      const random = seeded(seed);
      const starts = [{ unavailable: true }, { delayMs: 600 }, { killAfterMs: 100 }, {}, {}];
      ws.nextStart(...Array.from({ length: 6 }, () => random.pick(starts)));
      const [runs, out] = [join(folder, `runs-${seed}`), join(folder, `out-${seed}`)];
      const body = JSON.stringify({ seed, steps, runs });
      const report = await (await platform.worker.fetch(`/job/seed-${seed}`, { method: "POST", body })).json();
      expect(report.error).toBeUndefined();
      expect(report).toMatchObject({ problems: [], seen: { overBudget: 0 } });

      // Each id ran at most once, and exactly once unless it was reported lost.
      const ran = readFileSync(runs, "utf8").trim().split("\n");
      const { commands } = report;
      expect(ran).toEqual(commands.filter(({ id, lost }) => !lost || ran.includes(id)).map(({ id }) => id));

      mkdirSync(out);
      writeFileSync(join(out, "all.tar"), Buffer.from(await (await ws.call("GET", "/export")).arrayBuffer()));
      expect(await bash(`tar xpf all.tar; ${DESCRIBE}`, out)).toBe(expected);
      rmSync(out, { recursive: true });

      expect(await (await ws.call("DELETE", "")).json()).toEqual({ destroyed: true });
      expect(await (await platform.worker.fetch(`/objects/seed-${seed}`)).json()).toBe(0);
      totals.lost += commands.filter(({ lost }) => lost).length;
      totals.containers += ws.containers().length;
      for (const [fault, count] of Object.entries(report.seen)) totals[fault] = (totals[fault] ?? 0) + count;
      await ws.clearContainers();
    });
  });
}
