import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bash } from "../../../test/harness/child.ts";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal } from "../../bash/test/shell.ts";
import { Central } from "../../formats/src/zip/format.ts";
import { bytesOf, open } from "./archive/trees.ts";
import { collectAll, coreOf } from "./archive/upkeep.ts";
import { localStorage } from "./local-workspace.ts";

const TREE = `mkdir -p tree/{empty,private,naïve/日本語}; cd tree; echo x > naïve/日本語/é; : > nothing; seq 150000 > large
  head -c 1300000 /dev/urandom > noise; echo '#!/bin/sh' > run; chmod 4751 run; chmod 700 private; ln -s large link
  find . -exec touch -h -d '2021-02-03 04:05:06 UTC' {} +
  git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm t; mv .git ../git`;
/** A directory that no entry names has the time of its making, and unzip sets no link's. */
const DESCRIBE = String.raw`{ find . -mindepth 1 -printf '%p %y %m %l\n'; find . -type f -printf '%p %Ts\n' -exec cksum {} +; } | sort`;
const python = (...lines) => `/usr/bin/python3 -W ignore - <<'EOF'
import zipfile, shutil
from zipfile import ZipFile, ZipInfo
def add(name, data="x", **fields):
    info = ZipInfo(name); info.compress_type = zipfile.ZIP_DEFLATED; info.external_attr = 0o100644 << 16
    for field, value in fields.items(): setattr(info, field, value)
    z.writestr(info, data)
z = ZipFile("in.zip", "w")
${lines.join("\n")}
z.close()
EOF`;

describe.runIf(needs(hasReal("zip", /Info-ZIP/), "zip"))("a zip archive", () => {
  let dir;
  const sh = (script) => bash(`export TZ=UTC LC_ALL=C.UTF-8; umask 022; ${script}`, dir);
  const made = async (script) => {
    await sh(`rm -rf in.zip ours theirs; ${script}`);
    return readFileSync(join(dir, "in.zip"));
  };
  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), "dws-zip-"));
    await sh(TREE);
  });
  afterAll(() => rmSync(dir, { recursive: true, force: true }));

  test.each([
    ["zip", "cd tree; zip -qry ../in.zip ."],
    ["zip, as zip64", "cd tree; zip -qry -fz ../in.zip ."],
    ["zip, stored and as a stream", "cd tree; zip -qr0D - . | cat > ../in.zip"],
    ["git archive", "git --git-dir git archive --format=zip --prefix=p/ HEAD > in.zip"],
    ["Python's shutil", python("z.close()", 'shutil.make_archive("in", "zip", "tree")')],
    ["Python, as zip64", python("zipfile.ZIP64_LIMIT = 0", 'add("é/中", "a" * 999)', 'add("b", "first")', 'add("b")')],
    [
      "Windows",
      python('add("dir\\\\a.txt", create_system=0, external_attr=0x20)', 'add("ro", create_system=0, external_attr=1)'),
    ],
  ])("from %s is imported as unzip extracts it", async (_, script) => {
    const ws = open();
    const archive = await made(script);
    const { id } = await ws.archive.import(new Blob([archive]).stream());
    writeFileSync(join(dir, "out.tar"), await bytesOf(await ws.archive.export({ state: false })));
    // It exits with 1 after a warning about backslashes.
    const expected = await sh(`unzip -qo in.zip -d theirs || [ $? = 1 ]; cd theirs; ${DESCRIBE}`);
    expect(await sh(`mkdir ours; cd ours; tar -xpf ../out.tar; ${DESCRIBE}`)).toBe(expected);
    await ws.history.undo({ exec: id });
    expect(await ws.fs.readdir(".")).toEqual([]);
  });

  test("takes `strip` and `path`, as one from a code host needs, and may be empty", async () => {
    const ws = open();
    const archive = await made(python('add("top")', 'add("repo-main/src/a")'));
    expect(await ws.archive.import(archive, { strip: 1, path: "app" })).toMatchObject({ entries: 1, bytes: 1 });
    expect(await ws.archive.import(await made(python()))).toMatchObject({ entries: 0 });
    expect(await ws.fs.readdir(".", { recursive: true })).toEqual(["app", "app/src", "app/src/a"]);
  });

  const GOOD = 'add("keep/file", "new" * 4000)';
  const withField = (field, value) => (bytes) => {
    bytes.writeUInt32LE(value, bytes.lastIndexOf(Central.signature) + field[0]);
    return bytes;
  };
  test.each([
    ["..", python(GOOD, 'add("a/../../x")'), /EPERM.*"\.\."/],
    [".. between backslashes", python(GOOD, 'add("..\\\\x", create_system=0)'), /EPERM/],
    ["an absolute path", python(GOOD, 'add("/x")'), /EPERM.*absolute/],
    ["a path through its own symlink", python('add("s", "/", external_attr=0o120777 << 16)', 'add("s/x")'), /EPERM/],
    ["a path through the tree's symlink", python(GOOD, 'add("out/x")'), /EPERM.*symlink/],
    ["a name that is too long", python(GOOD, 'add("n" * 256)'), /ENAMETOOLONG/],
    ["more than the workspace can hold", python("import os", 'add("big", os.urandom(1 << 22).hex())'), /ENOSPC/],
    ["a password", "zip -qj -P secret in.zip tree/large", /ENOTSUP.*large.*encrypted/],
    ["bzip2", python('add("b", compress_type=zipfile.ZIP_BZIP2)'), /ENOTSUP.*bzip2/],
    ["a wrong checksum", python(GOOD), /keep\/file: bad CRC/, withField(Central.crc, 1)],
    ["more data than it says", python(GOOD), /larger than/, withField(Central.fileSize, 10)],
    ["entries that share their data", python(GOOD, 'add("b")'), /overlap/, withField(Central.offset, 0)],
    ["no end", python(GOOD), /cut short/, (bytes) => bytes.subarray(0, -30)],
  ])("with %s is refused and changes nothing", async (_, script, error, damage = (bytes) => bytes) => {
    const ws = open(localStorage(), { maxBytes: 6 * 1024 * 1024 });
    await ws.fs.writeFile("keep/file", "old", { recursive: true });
    await ws.fs.symlink("/", "out");
    const { store } = coreOf(ws);
    const { rev } = store;
    await expect(ws.archive.import(damage(await made(script)))).rejects.toThrow(error);
    collectAll(ws);
    expect([store.rev, store.chunks.isEmpty]).toEqual([rev, true]);
  });
});
