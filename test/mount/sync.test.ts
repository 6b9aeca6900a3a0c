import { createHash, randomBytes } from "node:crypto";
import { open, readFile } from "node:fs/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { canMount, countsOver, LISTING, useServer } from "./rig.ts";

describe.runIf(canMount)("a mount and the object", () => {
  const rig = useServer();
  let ws, daemon, sh, proxy;
  beforeAll(async () => {
    ({ ws, daemon, sh, proxy } = await rig.mountForAll());
  });

  test("a change from fs, the worker shell or the mount is seen by the very next command on the others", async () => {
    const everywhere = async () => [await ws.read("v"), (await ws.exec("cat v")).stdout, (await sh("cat v")).stdout];
    for (let round = 0; round < 3; round++) {
      await ws.write("v", `api${round}`);
      expect(await everywhere()).toEqual(Array(3).fill(`api${round}`));
      expect((await ws.exec(`printf wrk${round} > v`)).changes).toEqual([{ path: "/workspace/v", type: "modified" }]);
      expect(await everywhere()).toEqual(Array(3).fill(`wrk${round}`));
      expect((await sh(`printf mnt${round} > v`)).changes).toEqual([{ path: "/workspace/v", type: "modified" }]);
      expect(await everywhere()).toEqual(Array(3).fill(`mnt${round}`));
    }
  });

  test("two daemons see each other's changes with no command run", async () => {
    const other = (await rig.mount({ workspace: ws })).daemon;
    const seenBy = (reader) => reader.bash("ls pair 2>&1 && cat pair/* 2>&1 || true");
    await seenBy(other);
    await daemon.bash("mkdir pair; echo one > pair/a");
    await expect.poll(() => seenBy(other)).toBe("a\none\n");
    await other.bash("mv pair/a pair/b; echo two >> pair/b");
    await expect.poll(() => seenBy(daemon)).toBe("b\none\ntwo\n");
  });

  test("a background writer's later version wins everywhere", async () => {
    await sh("(echo v1 > bg; until [ -e go ]; do sleep 0.02; done; echo v2 > bg; touch wrote) >/dev/null 2>&1 &");
    await expect.poll(() => ws.read("bg").catch(String)).toBe("v1\n");
    await ws.write("go", "");
    expect((await sh("until [ -e wrote ]; do sleep 0.02; done; cat bg")).stdout).toBe("v2\n");
    expect(await ws.read("bg")).toBe("v2\n");
  });

  test("a directory made, filled and locked down while a commit is in flight arrives whole", async () => {
    proxy.delayMs = 50;
    await sh("touch first; sync first & mkdir locked; touch locked/f; chmod 700 locked; wait");
    proxy.delayMs = 0;
    expect((await ws.exec("stat -c %a locked; ls locked")).stdout).toBe("700\nf\n");
  });

  test("an append lands after text that fs wrote, also through a descriptor that was already open", async () => {
    await ws.write("k", "old\n");
    await sh("cat k");
    await ws.write("k", "much longer text\n");
    expect((await sh("echo tail >> k; cat k")).stdout).toBe("much longer text\ntail\n");

    const held = await open(daemon.path("k"), "a");
    await ws.write("k", "text that is longer than all before it\n");
    await sh("true");
    await held.write("tail\n");
    await held.close();
    expect((await sh("cat k")).stdout).toBe("text that is longer than all before it\ntail\n");
    expect(await ws.read("k")).toBe("text that is longer than all before it\ntail\n");
  });

  test("a delete and a same-size edit through fs show at once to ls and git", async () => {
    await sh(
      "mkdir repo; cd repo; git init -q; echo aaa > a; echo b > b; git add .; git -c user.name=t -c user.email=t@example.com commit -qm x; ls",
    );
    await ws.remove("repo/b");
    await ws.write("repo/a", "bbb\n");
    expect((await sh("cd repo; ls; git status --porcelain")).stdout).toBe("a\n M a\n D b\n");
  });

  test("commands that overlap each get their own changes", async () => {
    const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
    const [first, second] = await Promise.all([
      sh(`touch a1; ${waitFor("b1")}; setsid -w touch a2`),
      sh(`${waitFor("a1")}; touch b1; ${waitFor("a2")}; touch b2`),
    ]);
    expect(first.changes.map(({ path }) => path)).toEqual(["/workspace/a1", "/workspace/a2"]);
    expect(second.changes.map(({ path }) => path)).toEqual(["/workspace/b1", "/workspace/b2"]);
  });

  test("a large file has one hash both ways, and changing one byte of it sends one chunk", async () => {
    const bytes = randomBytes(9 * 1024 * 1024 + 123);
    const sha = (data) => createHash("sha256").update(data).digest("hex");
    await ws.write("big", bytes);
    await sh("true");
    expect(sha(await readFile(daemon.path("big")))).toBe(sha(bytes));
    bytes[5_000_000] ^= 0xff;
    const poke = `printf '\\x${bytes[5_000_000].toString(16)}' | dd of=big bs=1 seek=5000000 conv=notrunc`;
    expect(await countsOver(daemon, () => sh(poke))).toMatchObject({ chunksSent: 1 });
    expect(sha(await ws.bytes("big"))).toBe(sha(bytes));
  });

  test("text of every awkward length is stored, and read back", async () => {
    const lengths = [512, 513, 4096, 40_960, 40_961, 49_472, 65_536, 81_921, 163_841, 327_681, 524_288, 524_289];
    await sh(`mkdir text; for n in ${lengths.join(" ")}; do { yes $n | head -c $((n - 1)); echo; } > text/$n; done`);
    const sum = "cat text/* | md5sum";
    expect((await sh(sum)).stdout).toBe((await ws.exec(sum)).stdout);
  });

  test("a new daemon with an empty cache finds everything as it was", async () => {
    await sh(`
      touch f; touch -a -d @1000 f; touch -m -d @2000.123456789 f
      echo 1 > $'a\\xff'; echo 2 > $'a\\xfe'; ln $'a\\xff' hard; ln -s $'a\\xfe' soft; mkfifo fifo
      truncate -s 5M sparse; echo end >> sparse`);
    await ws.write("last", "from fs");
    const before = (await sh(LISTING)).stdout;
    await daemon.restart();
    expect((await sh("cat last; stat -c ' %X %.9Y' f; cat $'a\\xff' $'a\\xfe'")).stdout).toBe(
      "from fs 1000 2000.123456789\n1\n2\n",
    );
    expect((await sh(LISTING)).stdout).toBe(before);
  });

  test("commits to a SQLite database that is still open survive the daemon", async () => {
    const statements = Array.from({ length: 100 }, (_, i) => `insert into t values (${i});`).join("\n");
    await ws.write(
      "fill.sql",
      `pragma journal_mode=wal; create table t (n);\n${statements}\n.shell touch filled; sleep 60\n`,
    );
    const { stdout: pid } = await sh(
      "setsid sqlite3 db < fill.sql >/dev/null 2>&1 & echo $!; until [ -e filled ]; do sleep 0.02; done",
    );
    await daemon.kill();
    process.kill(-Number(pid), "SIGKILL");
    await daemon.restart();
    expect((await sh("sqlite3 db 'select count(*) from t; pragma integrity_check'")).stdout).toBe("100\nok\n");
  });

  test("what lies outside /workspace is out of the mount's reach, and comes back whole", async () => {
    await sh("mkdir -p stash/deep; echo kept > stash/deep/f");
    await ws.json("/rename", { from: "/workspace/stash", to: "/stash" });
    await ws.fetch("/file/stash/deep/g", { method: "PUT", body: "added\n" });
    await sh("! test -e stash");
    await ws.json("/rename", { from: "/stash", to: "/workspace/stash" });
    expect((await sh("cat stash/deep/*")).stdout).toBe("kept\nadded\n");
  });
});
