import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import {
  type Case,
  comparable,
  hasReal,
  type Outcome,
  playOnDisk,
  TestShell,
  wasRefused,
} from "../../bash/test/shell.ts";

const shell = new TestShell();
const hasTools =
  hasReal("tar", /GNU tar/) &&
  hasReal("bsdtar") &&
  hasReal("gzip") &&
  hasReal("zip", /Info-ZIP/) &&
  hasReal("unzip", /Info-ZIP/);

/** Makes real tar act as it would for the shell's user, also when the tests run as root. */
const TAR_OPTIONS = "--no-same-permissions --no-same-owner --owner=user:1000 --group=user:1000 --sort=name";
const playAsUser = (given: Case): Outcome => playOnDisk({ ...given, env: { TAR_OPTIONS } });

const LONG = "n".repeat(120);
const TREE = `mkdir -p t/d/e t/.git; seq 300 > t/a; echo x > t/d/b.txt; printf '\\377\\0' > 't/é f'; : > t/d/e/${LONG}
  ln t/a t/hard; ln -s a t/l; ln -s ../a t/d/up; chmod 777 t/d/b.txt; chmod 700 t/d/e
  touch -h -d '2020-01-02 03:04:06' t/* t/d/* t/d/e/* t/.git t;`;
const TIMES = "stat -c '%n %Y %h' t/a t/d/b.txt t/d/e";

/** Archives from the real programs, some of them hostile or damaged. */
const FIXTURES = `${TREE}
  tar czf gnu.tgz t; tar cf pax.tar --format=pax t; bsdtar czf bsd.tgz t; tar cf dot.tar -C t .
  truncate -s 100K holes; echo end >> holes; tar cSf sparse.tar holes
  tar cPf climb.tar --transform 's,^t/a$,../a,;s,^t/d/b.txt,/dws-none/b,' t/a t/d/b.txt t/hard
  ln -s ../outside door; tar cf door.tar door; tar rf door.tar --transform s,t/a,door/a, t/a
  zip -qry unix.zip t; zip -qr - t/d/b.txt t/a | cat > stream.zip; zip -q -fz wide.zip t/a; bsdtar caf bsd.zip t; zip -qk dos.zip t/a t/d/b.txt
  (cd t/d; zip -q ../../climb.zip ../a b.txt); zip -qP secret secret.zip t/a; zip -qZ bzip2 bzip2.zip t/a
  zip -q0 sum.zip t/a; sed -i s/299/xxx/ sum.zip; echo note | zip -qz note.zip t/a;  cat t/a note.zip > late.zip
  gzip -c t/a > named.gz; printf '\\3757zXZ\\0\\0\\4' > some.xz; rm -r t holes door`;
const fixtures: Record<string, Buffer> = {};

/** A case gets the archives that it names. */
const caseOf = (command: string): Case => ({
  command,
  files: Object.fromEntries(Object.entries(fixtures).filter(([name]) => command.includes(name))),
});

async function expectSame(command: string): Promise<void> {
  expect(comparable(await shell.play(caseOf(command)))).toEqual(comparable(playAsUser(caseOf(command))));
}

describe.runIf(needs(hasTools, "GNU tar, bsdtar, gzip, zip and unzip"))("as the real programs do,", () => {
  beforeAll(() => {
    const { tree, stderr } = playAsUser({ command: FIXTURES });
    expect(stderr).toBe("");
    for (const [name, entry] of Object.entries(tree))
      fixtures[name] = Buffer.from(entry.slice(entry.indexOf(" ") + 1), "latin1");
  });

  test.each([
    "tar cvf x.tar t; tar -czf x.tgz t/d/; tar caf y.tgz ./t/a; tar c t/a",
    "tar cvvhf x.tar t; tar cf y.tar --hard-dereference t/a t/hard",
    "tar -cvf x.tar --exclude '*.txt' --exclude=e --exclude-vcs -C t . -C d up",
    "tar cf x.tar t --exclude=a",
    "printf 't/a\\n\\nt/d\\n' | tar cvf x.tar --no-recursion -T -; printf 't/l\\0' | tar cvf y.tar --null -T -; tar cf z.tar -T /dev/null",
    "tar cf x.tar --owner=0 --group=0 --numeric-owner --mtime=@5 --mode=go-rwx t; tar tvf x.tar --full-time",
    "cd t/d; tar cvf ../../x.tar ../a none e",
    "tar cf t/d/x.tar t/d/x.tar t/a",
    "tar cf x.tar t/a; tar rvf x.tar t/l; touch -d 2021-01-01 t/a; tar uvf x.tar t/a t/d/b.txt; tar uvf x.tar t/a; tar rf y.tar t/l",
    "tar czf x.tgz --remove-files t/d",
    "tar cPf - --no-recursion /// t/d/// | tar tPf -; tar cvf /dev/null --no-recursion //",
    "tar cvvf x.tar --transform 's,^t,p-1,S;s/[ad]/<&>/g' --owner=sys --group=g:70000 t; tar tvf x.tar --xform 's/(p)-/\\1/x' --show-transformed",
    "tar cf x.tar; echo $?; tar xc; echo $?; tar -Q; echo $?; tar cf x.tar -C none a; echo $?; tar xf none",
  ])("tar writes the same bytes for `%s`", (command) => expectSame(`${TREE} ${command}`));

  test.each([
    `tar xvf gnu.tgz; ${TIMES} t/d t/l; tar tvzf gnu.tgz`,
    `tar xpf pax.tar; ${TIMES}; tar tvf pax.tar`,
    `umask 077; tar xzvvf - t/d/e t/a < bsd.tgz`,
    "mkdir o; tar xf dot.tar -C o; stat -c %Y o; tar tf dot.tar d ./d/e/",
    "tar xvf gnu.tgz --strip-components=1 --exclude=e",
    "tar xf gnu.tgz --wildcards '*.txt'; tar tf gnu.tgz '*.txt'; tar xOf gnu.tgz t/a t/d; tar xf gnu.tgz t/hard",
    "mkdir -p t/l t/a/full; echo old > t/d; tar xf gnu.tgz",
    "mkdir t; echo old > t/a; ln t/a kept; tar xkf gnu.tgz; echo $?; tar xf gnu.tgz --skip-old-files; cat t/a; tar xf gnu.tgz; tar xf gnu.tgz",
    "mkdir t; echo old > t/a; ln t/a other; tar xf gnu.tgz --overwrite t/a",
    "mkdir real; ln -s real t; tar xf gnu.tgz t/d/b.txt t/a; ls real; tar xf gnu.tgz",
    "tar xvf gnu.tgz --transform s,^t,../u/v, --strip-components=1 --show-transformed-names",
    "tar xf sparse.tar; tar tvf sparse.tar | cut -c1-30",
    "mkdir o; tar xvf climb.tar -C o; echo $?; tar tvf climb.tar",
    "mkdir o outside; tar xf door.tar -C o",
    "cat gnu.tgz | tar t; echo $?; tar tzf pax.tar; echo $?; head -c 300 gnu.tgz | tar tz > /dev/null; echo $?; echo text | tar t",
    "zcat gnu.tgz > x; for n in 1024 2000 3072 3100; do head -c $n x | tar t; echo $?; done; (head -c 512 x; seq 300 | head -c 512; tail -c +513 x) | tar t",
  ])("tar reads for `%s`", expectSame);

  test.each([
    "gzip -v f 2>&1; stat -c '%a %Y' f.gz; gzip -l f.gz f; gunzip -kv f 2>&1; stat -c '%a %Y' f; gzip -tv f.gz 2>&1",
    "gzip -9c f; gzip -1n < f; cat f | gzip; gzip -S .x f; gunzip -S .x -c f.x",
    "gzip -k f; gzip f; echo $?; gzip f.gz; echo $?; gunzip f; echo $?; gzip -f f; gzip none; echo $?; mv f.gz g.tgz; gunzip g.tgz",
    "mkdir -p d/e; cp -p f d/e; gzip d; echo $?; gzip -r d; ls d/e; cp f d; gunzip -r d",
    "ln -s f l; gzip l; echo $?; ln f h; gzip h; echo $?; gzip -f l h",
    "(gzip < f; echo two | gzip; head -c 9 /dev/zero) | zcat; echo $?; (gzip < f; echo junk) | zcat; echo $?; zcat f; echo $?; zcat -f f; zcat < /dev/null",
    "gzip < f | head -c -3 > g.gz; gunzip g.gz; echo $?; (gzip < f | head -c -8; echo 1234567) > h.gz; gunzip h.gz",
    "gunzip -N named.gz; stat -c %Y a",
  ])("gzip runs `%s`", (command) => expectSame(`seq 500 > f; chmod 640 f; touch -d 2020-01-02 f; ${command}`));

  test.each([
    `unzip unix.zip; ${TIMES} t/d`,
    "unzip -l unix.zip; unzip -v unix.zip; unzip -qql unix.zip '*.txt'; unzip -l unix.zip none",
    "unzip -t unix.zip; unzip -tq unix.zip t/a none; echo $?; unzip -t unix.zip -x 't/d/*'",
    "unzip -q bsd.zip -d o/; unzip stream.zip -d s; unzip -d w wide.zip; unzip -d no/such wide.zip",
    "umask 027; unzip dos.zip; stat -c %Y T/A; unzip -Cp dos.zip t/a",
    "unzip -j unix.zip 't/d/*' -x '*/e/*' none -d o; unzip -p unix.zip t/a t/l; unzip -c unix.zip t/d/b.txt",
    "unzip -q unix.zip; echo new > t/a; unzip unix.zip; echo $?; unzip -n unix.zip; cat t/a; unzip -o unix.zip",
    "unzip -q stream.zip; echo new | tee t/a > t/d/b.txt; printf 'x\\nn\\ny\\n' | unzip stream.zip",
    "mkdir o; cd o; unzip ../climb.zip; echo $?; unzip -oq ../climb.zip",
    "echo file > t; unzip wide.zip; echo $?; rm t; mkdir -p t/a; unzip -o wide.zip",
    "unzip sum.zip; echo $?; unzip -t sum.zip; echo $?; unzip -tq sum.zip",
    "unzip -l note.zip; unzip -z note.zip; unzip late.zip; echo $?; unzip -l secret.zip",
    "unzip -l - < wide.zip; echo $?; unzip none; echo $?; echo text > x; unzip x; echo $?; unzip -t x; cp wide.zip y.zip; unzip y -o",
  ])("unzip runs `%s`", expectSame);

  test("bsdtar and gzip read what tar and gzip write, also of a large file", async () => {
    const big = randomBytes(300_000).toString("hex");
    const { stdout } = await shell.play({ command: `${TREE} mv big t; tar cz t`, files: { big } });
    const read = playOnDisk({ command: "gzip -d | bsdtar xpf -", stdin: Buffer.from(stdout, "latin1") });
    expect(read).toEqual(playOnDisk({ command: `${TREE} mv big t`, files: { big } }));
  });

  test.each([
    ["unzip secret.zip", /encrypted/],
    ["unzip bzip2.zip", /bzip2/],
    ["tar xf some.xz", /xz format/],
    ["tar cJf x.txz .", /-J/],
    ["tar caf x.tar.zst .", /\.zst/],
  ])("`%s` is refused by name before anything is written, and is foreseen", async (command, why) => {
    const given = caseOf(command);
    const outcome = await shell.play(given);
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.stderr).toMatch(why);
    expect(Object.keys(outcome.tree)).toEqual(Object.keys(given.files ?? {}));
    for (const [name, bytes] of Object.entries(given.files ?? {}))
      await shell.fs.writeFile(`/workspace/${name}`, bytes);
    expect(await shell.judge(command)).toBe("cannot");
  });
});

describe("a bomb", () => {
  const bomb = Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(4 << 20))));

  test("ends when there is no room, and gunzip then keeps the source and no part of the result", async () => {
    const { stdout, stderr } = await new TestShell().run("cd /tmp; head -c 90000 > b.gz; gunzip b.gz; echo $?; ls", {
      stdin: bomb,
    });
    expect(stdout).toBe("1\nb.gz\n");
    expect(stderr).toMatch(/space|room|full/i);
  });

  test("ends with the timeout", async () => {
    expect(await shell.run("gzip -t", { stdin: bomb, timeoutMs: 200 })).toMatchObject({ exitCode: 124 });
  });
});
