/** Real programs, on the mount and on the local disk, and again through a new daemon with an empty cache. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bash, run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { canMount, python, useServer } from "../mount/rig.ts";

const GIT = "export GIT_{AUTHOR,COMMITTER}_{NAME=t,EMAIL=t@example.com,DATE='2020-01-01 00:00Z'}";
const DESCRIBE = `find . -printf '%p %y %m %U:%G %n %l' ! -type d -printf ' %s %T@' , -printf '\\n' | sort
  find . -type f | sort | xargs sha256sum; find . ! -type l | sort | xargs getfattr -d -m - -e hex`;
const SPARSE = "[ $(du -k sparse | cut -f1) -lt 2048 ] && echo sparse";

/** `work` runs once. `check` runs after it, and again after the restart. `$SOURCE` is a folder of odd files. */
const TOOLS = {
  rsync: { work: "rsync -aHAXS $SOURCE/ .", check: `${DESCRIBE}; ${SPARSE}; rsync -aHAXSni $SOURCE/ .` },
  tar: {
    work: "tar -C $SOURCE -cS --xattrs --acls -H posix . | tar -xp --xattrs --acls",
    check: `${DESCRIBE}; ${SPARSE}; [ $(tar -cS . | wc -c) -lt 3000000 ] && echo small`,
  },
  cp: { work: "cp -a $SOURCE first; cp -a first/. .; rm -r first", check: `${DESCRIBE}; ${SPARSE}` },
  git: {
    work: `${GIT}; git init -qb main r; cd r; for i in $(seq 30); do seq $i 900 > f$((i % 7)); git add .; git commit -qm $i; done
      git worktree add -q ../w -b side; echo side > ../w/s; git -C ../w add s; git -C ../w commit -qm side
      echo stashed >> f1; git stash -q; git gc -q --aggressive --prune=now`,
    check:
      "cd r; git fsck; git status -s; git log --all --format=%H | sort; git stash show -p; git -C ../w status -s; git count-objects",
  },
  sqlite3: {
    work: `sqlite3 db 'pragma journal_mode=wal; create table t (who, n)'
      for who in 1 2; do for n in $(seq 150); do echo "insert into t values ($who, $n);"; done | sqlite3 -cmd '.timeout 60000' db & done; wait`,
    check: "sqlite3 db 'select who, count(*), sum(n) from t group by who; pragma integrity_check'",
  },
  make: {
    work: `for i in $(seq 12); do echo "int f$i(void) { return $i; }" > f$i.c; done
      echo 'int f12(void); int main(void) { return f12(); }' > main.c
      printf 'main: $(patsubst %%.c,%%.o,$(wildcard *.c))\\n' > Makefile; make -sj8 CC=gcc`,
    check: "make; ./main || echo $?",
  },
  python3: {
    work: "python3 -m venv env",
    check: "env/bin/python -m pip list --disable-pip-version-check; find env -name '*.py' | wc -l",
  },
  pnpm: {
    work: `echo '{"dependencies":{"express":"4.21.2"}}' > package.json; pnpm install --silent --store-dir .store`,
    check: `node -p 'typeof require("express")'; find node_modules -type f -links +1 | wc -l; find node_modules -type l | wc -l`,
  },
  sed: {
    work: "seq 200000 > f; chmod 750 f; ln f old; sed -i s/1/one/ f",
    check: "sha256sum f old; stat -c '%a %h' f old",
  },
  "python3 with a Unix socket": {
    work: python(`
      import socket
      server = socket.socket(socket.AF_UNIX); server.bind("s"); server.listen()
      client = socket.socket(socket.AF_UNIX); client.connect("s"); client.send(b"hello")
      print(server.accept()[0].recv(5))`),
    check: "stat -c '%F %a' s",
  },
  fio: {
    work: "for engine in mmap psync; do fio --name=$engine --ioengine=$engine --rw=randwrite --bs=16k --size=24M --verify=crc32c --fsync=200 >/dev/null; done",
    check:
      "for engine in mmap psync; do fio --name=$engine --ioengine=$engine --rw=randwrite --bs=16k --size=24M --verify=crc32c --verify_only | grep -o 'err= *[0-9]*'; done",
  },
};

describe.runIf(canMount && needs(process.getuid?.() === 0, "root, to keep owners"))("as on the local disk", () => {
  const rig = useServer();
  let disk;
  beforeAll(async () => {
    disk = await mkdtemp(join(tmpdir(), "dws-tools-"));
    await bash(
      `mkdir -p source/d/empty; cd source; seq 99999 > d/text; ln d/text hard; ln -s d/text soft; mkfifo fifo; mknod null c 1 3
      truncate -s 300M sparse; echo mid | dd of=sparse bs=1M seek=100 conv=notrunc status=none; echo é > 'd/ü.txt'
      echo x > suid; chown 12:34 suid; chmod 6751 suid; chmod 1777 d/empty
      setfattr -n user.note -v kept d/text; setfacl -m u:77:rw sparse; setfacl -d -m g:88:rx d
      # rsync leaves the time of a new symlink or device alone if it is in the same second as the source's.
      find . -exec touch -h -d '2020-01-02 03:04:05.123456789Z' {} +`,
      disk,
    );
  });
  afterAll(() => rm(disk, { recursive: true }));

  for (const [name, { work, check }] of Object.entries(TOOLS)) {
    test(name, async ({ skip }) => {
      const [program] = name.split(" ");
      if (!needs((await run("sh", ["-c", `command -v ${program}`])).code === 0, program)) skip();
      const { daemon, sh } = await rig.mount();
      const local = await mkdtemp(join(disk, "local-"));
      const script = (steps) => `set -euo pipefail; SOURCE=${disk}/source; mkdir -p t; cd t\n${steps}`;
      expect((await sh(script(work))).stdout).toBe(await bash(script(work), local));
      const expected = await bash(script(check), local);
      expect(expected).not.toBe("");
      expect((await sh(script(check))).stdout).toBe(expected);
      await daemon.restart();
      expect((await sh(script(check))).stdout).toBe(expected);
    });
  }
});
