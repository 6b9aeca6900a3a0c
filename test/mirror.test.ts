import { randomBytes } from "node:crypto";
import { cp, mkdir, mkdtemp, open, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { contentOf } from "../packages/wsd/src/mirror/windows.ts";
import { startDaemon } from "./harness/daemon.ts";
import { needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

/** Each file with its text, and a conflict copy's revision left out. */
const TREE = "grep -r '' . | sed 's/conflict-[0-9]*/conflict/; s/^..//' | LC_ALL=C sort";
/** With no events and no command, the daemon has not read a local change by the time a remote one comes. */
const DEAF = `
  import fs from "node:fs";
  import { EventEmitter } from "node:events";
  import { syncBuiltinESMExports } from "node:module";
  fs.watch = () => Object.assign(new EventEmitter(), { close() {} });
  syncBuiltinESMExports();`;

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function attach(env = {}) {
  const workspace = server.workspace();
  const daemon = await startDaemon(workspace, {
    backend: "box",
    args: ["--driver", "mirror", "--local", "scratch"],
    env,
  });
  const exec = async (script, backend?) => {
    const result = await workspace.exec(script, { backend });
    expect(result.exitCode, result.stderr).toBe(0);
    return result;
  };
  const here = (script) => exec(script, "box");
  /** The tree, once both sides are known to have the same. */
  const agreed = async (dir = ".") => {
    await here("true");
    const { stdout } = await here(`cd ${dir}; ${TREE}`);
    const names = "find . -type f | sort";
    expect((await exec(`cd ${dir}; ${names} | xargs cat`)).stdout).toBe(
      (await here(`cd ${dir}; export LC_ALL=C; ${names} | xargs -r cat`)).stdout,
    );
    return stdout.split("\n").filter(Boolean);
  };
  const counts = async () => {
    const all = () => [...daemon.child.stderr.matchAll(/counts (.*)/g)];
    const before = all().length;
    daemon.child.process.kill("SIGUSR2");
    await expect.poll(() => all().length).toBe(before + 1);
    return JSON.parse(all()[before][1]);
  };
  return { workspace, daemon, here, there: exec, agreed, counts };
}

test.each([
  ["a small file", 2_000_000, 1_000_000],
  ["a large file, at its start", 2 ** 27, 0],
  ["a large file, at its end", 2 ** 27, 2 ** 27 - 1],
])("the mirror reads data where the disk reports no blocks: in %s", async (_, size, at) => {
  const folder = await mkdtemp(join(tmpdir(), "dws-hollow-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const file = await open(join(folder, "a"), "w+");
  onTestFinished(() => file.close());
  await file.truncate(size);
  await file.write("x", at);
  expect(contentOf(file.fd, { size, hollow: true })).toEqual(contentOf(file.fd, { size, hollow: false }));
});

describe.runIf(needs(process.platform === "linux", "GNU tools"))("the mirror", () => {
  describe("with a local change that it has not read", () => {
    let box;
    let cases = 0;
    beforeAll(async () => {
      box = await attach({ NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(DEAF)}` });
    });
    afterAll(() => box?.daemon.stop());

    async function meanwhile(local, remote) {
      box.daemon.child.process.kill("SIGSTOP");
      try {
        await box.daemon.bash(local);
        await box.there(remote);
      } finally {
        box.daemon.child.process.kill("SIGCONT");
      }
    }

    test.each([
      ["edit against edit", "echo L > a", "echo R > a", ["a.conflict:L", "a:R", "d/b:b"]],
      ["save by rename against edit", "echo L > t; mv t a", "echo R > a", ["a.conflict:L", "a:R", "d/b:b"]],
      ["edit against delete", "echo L > a", "rm a", ["a:L", "d/b:b"]],
      ["delete against edit", "rm a", "echo R > a", ["a:R", "d/b:b"]],
      ["one name made twice", "echo L > n", "echo R > n", ["a:a", "d/b:b", "n.conflict:L", "n:R"]],
      ["the same file made twice", "echo S > n", "echo S > n", ["a:a", "d/b:b", "n:S"]],
      [
        "one directory made twice",
        "mkdir n; echo L > n/l",
        "mkdir n; echo R > n/r",
        ["a:a", "d/b:b", "n/l:L", "n/r:R"],
      ],
      ["create in a deleted directory", "echo L > d/n", "rm -r d", ["a:a", "d/n:L"]],
      ["delete of a directory against a create in it", "rm -r d", "echo R > d/n", ["a:a", "d/n:R"]],
      ["edit in a moved directory", "echo L > d/b", "mv d e", ["a:a", "e/b:L"]],
      ["move against edit", "mv d e", "echo R > d/b", ["a:a", "e/b:R"]],
      [
        "edit in a directory that became a file",
        "echo L > d/b",
        "rm -r d; echo R > d",
        ["a:a", "d.conflict/b:L", "d:R"],
      ],
    ])("%s follows the usual rule", async (_, local, remote, expected) => {
      const dir = `case-${++cases}`;
      await box.here(`mkdir -p ${dir}/d; cd ${dir}; echo a > a; echo b > d/b`);
      await meanwhile(`cd ${dir}; ${local}`, `cd ${dir}; ${remote}`);
      expect(await box.agreed(dir)).toEqual(expected);
    });

    test("a symlink in place of a directory leads no write out of the folder", async () => {
      await box.here("mkdir -p out/in; echo old > out/in/a");
      await meanwhile("mv out ../outside; ln -s ../outside out", "echo new > out/in/a; echo new > out/in/b");
      await box.here("true");
      expect(await box.daemon.bash(`cd ../outside; ${TREE}`)).toBe("in/a:old\n");
      expect((await box.here("cat out*/in/b")).stdout).toBe("new\n");
    });
  });

  describe("in use", () => {
    let box;
    beforeAll(async () => {
      box = await attach();
    });
    afterAll(() => box?.daemon.stop());

    test("a write by no command is sent by itself, and a remote one arrives by itself", async () => {
      await box.daemon.bash("mkdir -p by/hand; echo up > by/hand/a");
      await expect.poll(() => box.workspace.read("by/hand/a").catch(String)).toBe("up\n");
      await box.workspace.write("by/hand/a", "down");
      await expect.poll(() => readFile(box.daemon.path("by/hand/a"), "utf8")).toBe("down");
    });

    test("an edit that keeps the size and the mtime is in the command's result", async () => {
      for (const text of ["1", "2", "3"]) {
        const { changes } = await box.here(`echo ${text} > same; touch -d @1000 same`);
        expect(changes.map(({ path }) => path)).toContain("/workspace/same");
        expect(await box.workspace.read("same")).toBe(`${text}\n`);
      }
    });

    test("one changed byte sends one chunk, and a rename sends none", async () => {
      await box.workspace.write("large", randomBytes(2_000_000));
      await box.here("true");
      const before = await box.counts();
      await box.here("printf xy | dd of=large bs=1 seek=600000 conv=notrunc");
      const { changes } = await box.here("mv large moved");
      expect(changes).toMatchObject([{ path: "/workspace/moved", from: "/workspace/large" }]);
      expect((await box.counts()).chunksSent - before.chunksSent).toBe(1);
      expect((await box.workspace.bytes("moved")).equals(await readFile(box.daemon.path("moved")))).toBe(true);
    });

    test("what came down never goes back up", async () => {
      await box.there("mkdir -p ro/in; echo a > ro/in/a; ln ro/in/a ro/b; ln -s b ro/l; chmod 555 ro/in ro");
      const shown = await box.here("stat -c '%a %h' ro/in/a; stat -c %a ro/in");
      expect(shown).toMatchObject({ stdout: "644 2\n555\n", changeCount: 0 });
      await box.workspace.write("ro/b", "b");
      expect(await box.here("cat ro/in/a; stat -c %h ro/b")).toMatchObject({ stdout: "b2\n", changeCount: 0 });
      await box.here("chmod -R u+w ro");
    });

    test("a local path stays on the disk alone, and goes with its directory", async () => {
      await box.here("mkdir -p project/scratch; echo a > project/scratch/a; echo b > project/b");
      expect((await box.there("ls project; rm -r project")).stdout).toBe("b\n");
      expect((await box.here("test -e project || echo gone")).stdout).toBe("gone\n");
    });

    test("names that swap places, and names that are not UTF-8, reach another folder", async () => {
      await box.here("mkdir -p s/x s/y; cd s; echo x > x/f; echo y > y/f; echo a > a; echo b > b; echo n > $'\\xff'");
      const other = await startDaemon(box.workspace, { backend: "other", args: ["--driver", "mirror"] });
      onTestFinished(() => other.stop());
      await box.here("cd s; mv x t; mv y x; mv t x/y; mv a t; mv b a; mv t b");
      const { stdout } = await box.there("cd s; cat a b x/f x/y/f $'\\xff'; ls -A | wc -l", "other");
      expect(stdout).toBe("b\na\ny\nx\nn\n4\n");
    });
  });

  describe("starting on a folder that is not empty", () => {
    async function stopped() {
      const box = await attach();
      onTestFinished(() => box.daemon.stop());
      await box.here("for name in same here there both gone-here gone-there; do echo old > $name; done");
      expect(await box.daemon.kill("SIGTERM")).toBe(0);
      await box.daemon.bash("echo L > here; echo L > both; echo L > new; rm gone-here");
      await box.there("echo R > there; echo R > both; rm gone-there");
      return box;
    }
    const KEPT = ["both.conflict:L", "both:R", "gone-here:old", "new:L", "same:old", "there:R"];

    test("with its cache, it takes each side's edits and deletes nothing in the workspace", async () => {
      const box = await stopped();
      await box.daemon.start();
      expect(await box.agreed()).toEqual([...KEPT, "here:L"].sort());
    });

    test("with its cache, it sends a chmod, unless the workspace has changed that mode too", async () => {
      const box = await attach();
      onTestFinished(() => box.daemon.stop());
      await box.here("mkdir dir; for name in here there both edited replaced; do echo old > $name; done");
      await box.there("echo old > setuid; chmod 4755 setuid");
      await box.here("true");
      expect(await box.daemon.kill("SIGTERM")).toBe(0);
      await box.daemon.bash("echo L > edited; chmod 700 . dir here both edited replaced");
      await box.there("echo R > replaced; chmod 640 there both");
      await box.daemon.start();
      const modes = "stat -c %a . dir here edited replaced there both setuid | xargs; cat edited replaced";
      expect((await box.here(modes)).stdout).toBe("700 700 700 700 700 640 640 755\nL\nR\n");
      expect((await box.there(modes)).stdout).toBe("700 700 700 700 700 640 640 4755\nL\nR\n");
    });

    test("with its cache, it keeps what was moved or linked meanwhile", async () => {
      const box = await attach();
      onTestFinished(() => box.daemon.stop());
      await box.here("mkdir -p dir/empty; for name in dir/a rescued over under linked; do echo $name > $name; done");
      expect(await box.daemon.kill("SIGTERM")).toBe(0);
      await box.daemon.bash("mv dir moved; mv rescued safe; mv over under; ln linked second");
      await box.there("rm rescued");
      await box.daemon.start();
      const made = ["moved/a:dir/a", "safe:rescued", "second:linked", "under.conflict:over"];
      expect(await box.agreed()).toEqual([...made, "dir/a:dir/a", "linked:linked", "over:over", "under:under"].sort());
      await box.there("test -d moved/empty");
    });

    test.each(["a blank cache", "a copy of the folder"])("with %s, it keeps both sides", async (kind) => {
      const box = await stopped();
      const { mount, cache } = box.daemon;
      if (kind === "a blank cache") await rm(cache, { recursive: true });
      else {
        await rename(mount, `${mount}.old`);
        await cp(`${mount}.old`, mount, { recursive: true });
      }
      await box.daemon.start();
      const copies = ["gone-there:old", "here.conflict:L", "here:old", "there.conflict:old"];
      expect(await box.agreed()).toEqual([...KEPT, ...copies].sort());
    });

    test("a folder that is replaced while it runs stops the daemon, and deletes nothing", async () => {
      const box = await attach();
      onTestFinished(() => box.daemon.stop());
      await box.here("echo a > a");
      await rename(box.daemon.mount, `${box.daemon.mount}.old`);
      await mkdir(box.daemon.mount);
      await writeFile(box.daemon.path("mine"), "b\n");
      expect((await box.daemon.child.done).stderr).toContain("was removed or replaced");
      await box.daemon.start();
      expect(await box.agreed()).toEqual(["a:a", "mine:b"]);
      expect(await readdir(box.daemon.mount)).toEqual(["a", "mine"]);
    });
  });
});
