/** What goes wrong for a driver that takes no opens and lets the kernel cache for long. */
import { watch } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import chokidar from "chokidar";
import { beforeAll, describe, expect, test } from "vitest";
import { Child } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { BACKEND, canMount, countsOver, goOffline, python, useServer } from "./rig.ts";

const isRoot = process.getuid?.() === 0;
const NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups";

describe.runIf(canMount)("the kernel's caches and the mount", () => {
  const rig = useServer();
  let ws, daemon, sh, proxy;
  beforeAll(async () => {
    ({ ws, daemon, sh, proxy } = await rig.mountForAll());
  });
  const out = async (command) => (await sh(command)).stdout;

  /** A script that runs beside the test, and goes on from `input()` when it is told to. */
  async function helper(script) {
    const child = new Child(
      "bash",
      ["-c", `cd "$0"; exec python3 -uc "$1"`, daemon.mount, script.replace(/^ {6}/gm, "")],
      { stdin: null },
    );
    await child.printed(/ready/);
    return async () => {
      child.process.stdin.end("\n");
      const { code, stdout, stderr } = await child.done;
      expect(code, stderr).toBe(0);
      return stdout.replace("ready\n", "");
    };
  }

  test("O_TRUNC truncates, and a remote change of size is not cut", async () => {
    expect(await out("echo a long line > t; echo s > t; cat t")).toBe("s\n");
    await ws.write("t", "x".repeat(10_000));
    expect(await out("wc -c < t")).toBe("10000\n");
  });

  test("a write costs one request, though xattrs work", async () => {
    const writes = () => daemon.bash("dd if=/dev/zero of=ten bs=4k count=10 2>/dev/null");
    const { requests } = await countsOver(daemon, writes);
    expect(requests.write).toBe(10);
    expect(requests.getxattr).toBeLessThanOrEqual(1);
  });

  test.runIf(needs(isRoot, "root, to act as other users"))(
    "other users meet modes, ACLs and the loss of setuid",
    async () => {
      const script = `
      chmod 755 .. ; mkdir -m 777 open; cd open
      for f in write truncate fallocate copy; do ${NOBODY} sh -c "echo data > $f; chmod 6755 $f"; done
      ${NOBODY} sh -c 'echo x >> write; truncate -s 1 truncate; fallocate -l 9000 fallocate'
      ${NOBODY} /usr/bin/python3 -c 'import os; os.copy_file_range(os.open("write", 0), os.open("copy", 1), 3)'
      stat -c %a write truncate fallocate copy
      echo secret > acl; chmod 600 acl; ${NOBODY} cat acl || echo refused
      setfacl -m u:65534:r acl; ${NOBODY} cat acl; stat -c %a acl
      chmod 600 acl; ${NOBODY} cat acl || echo masked
      mkdir d; setfacl -d -m u:65534:rw d; (umask 77; echo inherited > d/f); ${NOBODY} cat d/f`;
      expect(await out(script)).toBe("755\n755\n755\n755\nrefused\nsecret\n640\nmasked\ninherited\n");
    },
  );

  test("a name over 255 bytes is refused", async () => {
    expect(await out(`touch ${"n".repeat(255)} && { touch ${"n".repeat(300)} 2>&1 | grep -o 'too long'; }`)).toBe(
      "too long\n",
    );
  });

  test("O_TMPFILE, O_EXCL, locks, holes, renameat2 and unlinked files work with no opens", async () => {
    const script = python(`
      import ctypes, errno, fcntl, os
      def fails(call):
          try: call()
          except OSError as error: return errno.errorcode[error.errno]
      fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o640)
      os.write(fd, b"nameless"); open("between", "w").close(); os.fsync(fd)
      os.link(f"/proc/self/fd/{fd}", "named", src_dir_fd=fd, follow_symlinks=True)
      print(os.stat("named").st_nlink, os.stat("named").st_ino == os.fstat(fd).st_ino)
      print(fails(lambda: os.open("named", os.O_CREAT | os.O_EXCL)))
      fcntl.flock(fd, fcntl.LOCK_EX); fcntl.lockf(fd, fcntl.LOCK_EX)
      if os.fork() == 0:
          other = os.open("named", os.O_RDWR)
          print(*(fails(lambda: lock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)) for lock in (fcntl.flock, fcntl.lockf)), flush=True)
          os._exit(0)
      os.wait()
      M = 1 << 20
      holes = os.open("holes", os.O_CREAT | os.O_RDWR)
      os.posix_fallocate(holes, 0, 8 * M); os.pwrite(holes, b"x" * 2 * M, 2 * M); os.pread(holes, 10, 0)
      print(os.lseek(holes, 0, os.SEEK_DATA) // M, os.lseek(holes, 2 * M, os.SEEK_HOLE) // M, fails(lambda: os.lseek(holes, 5 * M, os.SEEK_DATA)))
      os.system("fallocate -p -o 2097153 -l 1048576 holes"); print(os.pread(holes, 3, 2 * M), os.pread(holes, 2, 3 * M))
      libc = ctypes.CDLL(None, use_errno=True)
      print(libc.renameat2(-100, b"named", -100, b"between", 1), libc.renameat2(-100, b"named", -100, b"between", 2))
      os.unlink("holes"); os.pwrite(holes, b"still", 0); print(os.pread(holes, 5, 0), os.fstat(holes).st_nlink)`).replace(
      "python3",
      "python3 -u",
    );
    expect(await out(script)).toBe(
      "1 True\nEEXIST\nEAGAIN EAGAIN\n2 4 ENXIO\nb'x\\x00\\x00' b'\\x00x'\n-1 0\nb'still' 0\n",
    );
    expect([await ws.read("between"), await ws.read("named")]).toEqual(["nameless", ""]);
  });

  test("a remote change shows in both the listing and the names", async () => {
    await sh("mkdir l; touch l/old; ls l; ! stat l/new");
    await ws.exec("mv l/old l/new");
    expect(await out("ls l; stat -c %n l/new; ! stat l/old")).toBe("new\nl/new\n");
  });

  test("a directory that is being synced takes remote changes, and commands start inside it", async () => {
    await sh("mkdir busy");
    const syncing = daemon.bash("until [ -e busy/r19 ]; do touch busy/local; sync busy; done");
    await expect.poll(() => ws.read("busy/local")).toBe("");
    for (let i = 0; i < 20; i++) await ws.write(`busy/r${i}`, "x");
    expect((await sh("ls | wc -l", { cwd: "/workspace/busy" })).stdout).toBe("21\n");
    await syncing;
  });

  test("a lookup or a read that was waiting gets the newest state", async () => {
    await ws.write("late/f", "1".repeat(2000));
    await ws.write("late-data", "1".repeat(2000));
    await sh("stat late late-data");
    await goOffline({ proxy, daemon });
    const waiting = daemon.bash("cat late-data > /dev/null & head -c 1 late/f; wait");
    await ws.write("late/f", "2".repeat(3000));
    await ws.write("late-data", "2".repeat(3000));
    proxy.restore();
    expect(await waiting).toBe("2");
    expect(await out("cat late/f late-data")).toBe("2".repeat(6000));
  });

  test("a file that changes remotely while a read of it waits is read whole, and holds up no command", async () => {
    const { ws, daemon, proxy, sh } = await rig.mount();
    await ws.write("f", "1".repeat(2000));
    await sh("stat f");
    proxy.delayMs = 150;
    // The read starts once the daemon has asked for the change, so its chunk arrives after the invalidation has begun.
    const { up } = proxy.bytes;
    await ws.write("f", "2".repeat(2000));
    await expect.poll(() => proxy.bytes.up, { interval: 5 }).toBeGreaterThan(up);
    expect(await daemon.bash("head -c 2000 f")).toMatch(/^(1{2000}|2{2000})$/);
    proxy.delayMs = 0;
    expect((await sh("cat f")).stdout).toBe("2".repeat(2000));
  });

  test("O_CREAT opens a name that was made remotely and is still cached as missing", async () => {
    await sh("mkdir race");
    const racer = daemon.bash(
      python(`
      import os
      for i in range(30):
          while not os.path.exists(f"race/{i}.next") and not os.path.exists(f"race/{i}"): pass
          os.close(os.open(f"race/{i}", os.O_CREAT | os.O_WRONLY))`),
    );
    for (let i = 0; i < 30; i++) await ws.exec(`: > race/${i}; : > race/${i}.next`);
    await racer;
  });

  test("a descriptor that is held open sends the whole of a file that grew remotely", async () => {
    await ws.write("grows", "short");
    await sh("cat grows");
    const finish = await helper(`
      import os
      fd = os.open("grows", os.O_RDONLY); print("ready"); input()
      print(os.sendfile(os.open("/dev/null", os.O_WRONLY), fd, 0, 99999))`);
    await ws.write("grows", "x".repeat(9000));
    await sh("true");
    expect(await finish()).toBe("9000\n");
  });

  test("a working directory that is moved remotely keeps working", async () => {
    await sh("mkdir -p from/inner");
    const finish = await helper(`
      import os
      os.chdir("from/inner"); print("ready"); input()
      open("made", "w").close(); print(os.getcwd().split("/")[-2:])`);
    await ws.exec("mv from to");
    await sh("! test -e from");
    expect(await finish()).toBe("['to', 'inner']\n");
    expect(await out("ls to/inner")).toBe("made\n");
  });

  test("a listing misses nothing while its entries are being deleted", async () => {
    const script = python(`
      import os
      os.mkdir("many")
      for i in range(1500): open(f"many/a-rather-long-name-{i}", "w").close()
      print(sum(os.unlink(entry.path) is None for entry in os.scandir("many")), os.listdir("many"))`);
    expect(await out(script)).toBe("1500 []\n");
  });

  test("chokidar and fs.watch notice a remote edit, create and delete, which do not go back up", async () => {
    await sh("mkdir watched; echo 1 > watched/edited; echo 1 > watched/deleted");
    const seen = [];
    const raw = [];
    const watcher = chokidar.watch(daemon.path("watched"), { ignoreInitial: true, cwd: daemon.path("watched") });
    watcher.on("all", (event, path) => seen.push(`${event} ${path}`));
    await new Promise((resolve) => watcher.once("ready", resolve));
    const native = watch(daemon.path("watched"), (event, name) => raw.push(`${event} ${name}`));
    try {
      const { rev } = await ws.exec("cd watched; echo 22 > edited; rm deleted; echo 3 > created; mkdir dir");
      await expect
        .poll(() => seen)
        .toEqual(expect.arrayContaining(["add created", "addDir dir", "change edited", "unlink deleted"]));
      await expect
        .poll(() => raw)
        .toEqual(expect.arrayContaining(["change edited", "rename deleted", "rename created", "rename dir"]));
      expect(await sh("sync .")).toMatchObject({ rev });
    } finally {
      native.close();
      await watcher.close();
    }
  });

  test("a remote symlink to the machine's own files is never acted through", async () => {
    const outside = join(daemon.cache, "../outside");
    await sh(`mkdir ${outside} swapped; touch ${outside}/f swapped/f`);
    await ws.exec(`rm swapped/f; mv swapped moved; touch moved/new; ln -s ${outside} swapped`);
    await sh("ls swapped");
    expect(await readdir(outside)).toEqual(["f"]);
  });

  const MAPS = (file, work) => `
      import mmap, os, sys
      memory = mmap.mmap(os.open("${file}", os.O_RDWR), 0)
      ${work}`;

  test("a command's result covers pages that a process it left running has dirtied", async () => {
    const script = MAPS(
      "mapped",
      `memory[:5] = b"dirty"; open("../dirtied", "w").close(); import time; time.sleep(60)`,
    );
    await ws.write("mapper.py", script.replace(/^ {6}/gm, ""));
    const pid = await out(
      "truncate -s 5 mapped; python3 mapper.py >/dev/null 2>&1 & echo $!; until [ -e ../dirtied ]; do sleep 0.02; done",
    );
    const stored = await ws.read("mapped");
    process.kill(Number(pid));
    expect(stored).toBe("dirty");
  });

  test("a dirty page that meets a remote change is a conflict, and both are kept", async () => {
    await sh("echo base. > page");
    const finish = await helper(MAPS("page", `memory[:5] = b"dirty"; print("ready"); input()`));
    await ws.write("page", "remote\n");
    await sh("true");
    await finish();
    await sh("true");
    expect(await out("cat page page.conflict-*")).toBe("remote\ndirty\n");
  });

  test("a copy of a sparse file has the pages that are still dirty in a mapping", async () => {
    await sh("truncate -s 8M thin");
    const finish = await helper(MAPS("thin", `memory[3000000:3000005] = b"dirty"; print("ready"); input()`));
    const copy = await daemon.bash("cp thin ../thin; tr -d '\\0' < ../thin");
    await finish();
    expect(copy).toBe("dirty");
  });

  test("a mapped write that fails makes the command's result an error", async () => {
    const cut = await rig.mount({ args: ["--max-pending", "1M"] });
    const gate = (name) => join(cut.daemon.cache, "..", name);
    const script = MAPS("m", `memory[:] = b"x" * len(memory)`);
    await cut.sh("truncate -s 4M m");
    const command = `touch ${gate("started")}; until [ -e ${gate("go")} ]; do sleep 0.02; done\n${python(script)}touch ${gate("done")}`;
    const result = cut.ws.exec(command, { backend: BACKEND }).then(JSON.stringify, String);
    await cut.daemon.bash("until [ -e ../started ]; do sleep 0.02; done");
    await goOffline(cut);
    await cut.daemon.bash("touch ../go; until [ -e ../done ]; do sleep 0.02; done");
    cut.proxy.restore();
    expect(await result).toMatch(/507.*ENOSPC/);
  });

  test("statfs tells the workspace's own size and use", async () => {
    await sh("head -c 1M /dev/urandom > fill");
    const { maxBytes, databaseBytes } = await ws.json("/status");
    const [size, blocks, free] = (await daemon.bash("stat -f -c '%S %b %a' .")).split(" ").map(Number);
    expect(blocks).toBe(Math.floor(maxBytes / size));
    expect(Math.abs((blocks - free) * size - databaseBytes)).toBeLessThan(100_000);
  });
});
