/** Real tools through `exec` on a real mount: what each changed, and its undo, judged by listings of the disk. */
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bash, run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { BACKEND, canMount, eventually, useServer } from "../mount/rig.ts";

const PACKAGES = 100;
const FILES_PER_PACKAGE = 200;
const NPM = "--offline --no-audit --no-fund --no-update-notifier --cache $INPUTS/npm-cache";
const GIT = "git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false";
const manifest = (count: number) => {
  const entries = Array.from({ length: count }, (_, i) => `\\"p${i}\\": \\"file:$INPUTS/p${i}.tgz\\"`);
  return `echo "{ \\"name\\": \\"app\\", \\"dependencies\\": { ${entries.join(", ")} } }" > package.json`;
};

/** `setup` runs first, as no command. `work` is one simple command, so that bash execs it. */
const TOOLS = {
  "npm ci": {
    setup: `${manifest(PACKAGES)}; npm install --package-lock-only ${NPM}`,
    work: `npm ci ${NPM}`,
    atLeast: PACKAGES * FILES_PER_PACKAGE,
  },
  // The store is on the mount and holds some of the packages, so there are new links to old files and to new ones.
  "pnpm install": {
    setup: `${manifest(2)}; pnpm install --offline --store-dir .store; rm -r node_modules; ${manifest(5)}`,
    work: "pnpm install --offline --no-frozen-lockfile --store-dir .store --package-import-method hardlink",
    atLeast: 1000,
  },
  "git clone": {
    setup: `git init -q origin; cd origin; tar -xf $INPUTS/p0.tgz; git add .; ${GIT} commit -qm First`,
    work: "git clone -q origin copy",
    atLeast: 400,
  },
  "cargo build": {
    setup: `cargo init -q --vcs none --name app; cargo new -q --vcs none --lib part; cargo build -q --offline
      echo 'part = { path = "part" }' >> Cargo.toml; echo 'fn main() { part::add(1, 2); }' > src/main.rs`,
    work: "cargo build --offline",
    atLeast: 20,
  },
  "make -j4": {
    setup: `for i in $(seq 24); do echo "int f$i(void) { return $i; }" > f$i.c; done; echo 'int main(void) {}' > main.c
      printf 'main: $(patsubst %%.c,%%.o,$(wildcard *.c))\\n' > Makefile; make -s CC=gcc f1.o f2.o
      echo 'int more;' >> f1.c; touch -d yesterday f1.o`,
    work: "make -j4 CC=gcc",
    atLeast: 25,
  },
  "node with threads": {
    setup: `echo old | tee edited gone; cat > work.js <<'END'
      const { Worker, isMainThread, threadId } = require("node:worker_threads");
      const fs = require("node:fs/promises");
      if (isMainThread) for (let i = 0; i < 4; i++) new Worker(__filename);
      if (isMainThread) Promise.all([fs.appendFile("edited", "more"), fs.rm("gone")]);
      else for (let i = 0; i < 100; i++) fs.writeFile(threadId + "-" + i, "new");\nEND`,
    work: "node work.js",
    atLeast: 402,
  },
  "python3 with threads": {
    setup: `echo old | tee edited mode; ln edited link; cat > work.py <<'END'
import concurrent.futures, mmap, os, pathlib
def edit():
    with open("edited", "r+b") as file: mmap.mmap(file.fileno(), 0)[:3] = b"new"
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    jobs = [pool.submit(pathlib.Path(f"f{i}").write_text, "new") for i in range(400)]
    for job in [*jobs, pool.submit(edit), pool.submit(os.chmod, "mode", 0o600)]: job.result()\nEND`,
    work: "python3 work.py",
    atLeast: 403,
  },
};

/** For each path under `t`: what undo must give back, and a file's mtime, which also tells that it was written. */
async function listing(daemon) {
  const rows = async (script: string) => (await daemon.bash(script)).split("\0").slice(0, -1);
  const hashes = await rows("find t -type f -print0 | xargs -0r sha256sum -z");
  const hashOf = new Map(hashes.map((row) => [row.slice(66), row.slice(0, 64)]));
  const paths = new Map<string, { state: string; time: string }>();
  for (const row of await rows("find t -printf '%p\\t%y\\t%m\\t%l\\t%T@\\0'")) {
    const [path, type, mode, target, time] = row.split("\t");
    const state = [type, mode, target, hashOf.get(path)].join(" ");
    paths.set(`/workspace/${path}`, { state, time: type === "d" ? "" : time });
  }
  return paths;
}

const differing = (before, after, ...fields: string[]) =>
  [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => fields.some((field) => before.get(path)?.[field] !== after.get(path)?.[field]))
    .sort();

const pathsOf = (changes) => [...new Set(changes.flatMap(({ path, from }) => (from ? [from, path] : [path])))].sort();

async function ownChanges(ws, exec: string) {
  const changes = [];
  for (let cursor = ""; ; ) {
    const page = await ws.json(`/diff?own=true&exec=${exec}${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    changes.push(...page.changes);
    if (!page.cursor) return changes;
    cursor = page.cursor;
  }
}

describe.runIf(canMount)("a command's changes, beside a second command and an fs writer", () => {
  const rig = useServer();
  let inputs: string;
  beforeAll(async () => {
    inputs = await mkdtemp(join(tmpdir(), "dws-attribution-"));
    for (let i = 0; i < PACKAGES; i++) {
      const folder = join(inputs, "package");
      await mkdir(join(folder, "lib"), { recursive: true });
      const about = { name: `p${i}`, version: "1.0.0", bin: { [`p${i}`]: "lib/0.js" } };
      await writeFile(join(folder, "package.json"), JSON.stringify(about));
      for (let n = 0; n < FILES_PER_PACKAGE; n++)
        await writeFile(join(folder, `lib/${n}.js`), `// ${i} ${n}\n`.repeat(n));
      await bash(`tar -czf p${i}.tgz package`, inputs);
    }
  });
  afterAll(() => rm(inputs, { recursive: true }));

  for (const [name, { setup, work, atLeast }] of Object.entries(TOOLS)) {
    test(`${name} reports what the disk shows, and undo gives back the names, bytes and modes`, async ({ skip }) => {
      const [program] = name.split(" ");
      if (!needs((await run("sh", ["-c", `command -v ${program}`])).code === 0, program)) skip();
      const { ws, daemon, sh } = await rig.mount();
      await daemon.bash(`set -e; export INPUTS=${inputs}; mkdir t second fs; cd t\n${setup}`);
      const before = await listing(daemon);

      const stop = join(inputs, `stop-${program}`);
      const second = sh(`n=0; until [ -e ${stop} ]; do n=$((n + 1)); echo $n > second/$n; sleep 0.05; done; echo $n`);
      let written = 0;
      const writer = (async () => {
        for (; !existsSync(stop); await sleep(50)) await ws.write(`fs/${++written}`, `${written}\n`);
      })();
      await eventually(() => ws.read("second/1"));
      const result = await sh(work, { cwd: "t", env: { INPUTS: inputs } }).finally(() => writeFile(stop, ""));
      const [beside] = await Promise.all([second, writer]);

      const after = await listing(daemon);
      const [changed, touched] = [differing(before, after, "state"), differing(before, after, "state", "time")];
      expect(changed.length).toBeGreaterThanOrEqual(atLeast);
      expect(result).not.toHaveProperty("uncertain");
      if (result.changeCount === result.changes.length) expect(pathsOf(result.changes)).toEqual(touched);
      else {
        expect(result.changeCount).toBe(touched.length);
        expect(touched).toEqual(expect.arrayContaining(pathsOf(result.changes)));
      }
      expect(pathsOf(await ownChanges(ws, result.id))).toEqual(changed);
      expect(beside.changeCount).toBe(Number(beside.stdout));

      expect(await ws.json("/undo", { exec: result.id })).toMatchObject({ conflicts: [] });
      const kept = await sh("for dir in second fs; do cat $dir/* | sort -u | wc -l; done");
      expect(kept.stdout).toBe(`${beside.stdout}${written}\n`);
      expect(differing(before, await listing(daemon), "state")).toEqual([]);
    });
  }

  test("a write from after the workspace gave the command up is the command's too", async () => {
    const { ws, daemon, proxy, sh } = await rig.mount();
    const gate = join(inputs, "gate");
    const script = `echo 1 > before; until [ -e ${gate} ]; do sleep 0.1; done; echo 2 > after; : > ${gate}.passed`;
    const lost = ws.exec(script, { backend: BACKEND, id: "cut" });
    await eventually(() => ws.read("before"));
    proxy.partition();
    await expect(lost).rejects.toThrow("BACKEND_LOST");
    await writeFile(gate, "");
    await eventually(() => expect(existsSync(`${gate}.passed`)).toBe(true));
    proxy.restore();
    await daemon.bash("sync .");
    await ws.json("/undo", { exec: "cut" });
    expect((await sh("ls")).stdout).toBe("");
  });
});
