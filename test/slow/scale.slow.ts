import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { canMount, countsOver, python, useServer } from "../mount/rig.ts";

const MIB = 1024 * 1024;

async function sha256(pieces) {
  const hash = createHash("sha256");
  for await (const piece of pieces) hash.update(piece);
  return hash.digest("hex");
}

describe.runIf(canMount)("at full size", () => {
  const rig = useServer();

  test("1 GiB goes in over HTTP and out through the mount, and the other way, and one changed byte sends one chunk", async () => {
    const { ws, daemon, sh } = await rig.mount();
    const sent = createHash("sha256");
    const pieces = function* () {
      for (let i = 0; i < 1024; i++) {
        const piece = randomBytes(MIB);
        sent.update(piece);
        yield piece;
      }
    };
    const body = Readable.toWeb(Readable.from(pieces()));
    expect((await ws.fetch("/file/workspace/in", { method: "PUT", body, duplex: "half" })).ok).toBe(true);
    await sh("true");
    expect(await sha256(createReadStream(daemon.path("in"), { highWaterMark: MIB }))).toBe(sent.digest("hex"));

    const { stdout } = await sh("head -c 1G /dev/urandom | tee out | sha256sum");
    expect(await sha256((await ws.fetch("/file/workspace/out")).body)).toBe(stdout.slice(0, 64));
    const flip = python(`
      file = open("out", "r+b"); file.seek(700_000_000); byte = file.read(1)[0]
      file.seek(700_000_000); file.write(bytes([byte ^ 1])); file.close()`);
    expect(await countsOver(daemon, () => sh(flip))).toMatchObject({ chunksSent: 1 });
  });

  test("100,000 entries in one directory, a tree 1,000 deep and a 4 GiB sparse file come back through a new daemon", async () => {
    const { ws, daemon, sh } = await rig.mount();
    const deep = "d/".repeat(1000);
    const { changeCount } = await sh(`mkdir wide; (cd wide; for i in $(seq 100000); do echo $i > f$i; done)
      mkdir -p ${deep}; echo bottom > ${deep}f; truncate -s 4G sparse; echo end >> sparse`);
    expect(changeCount).toBe(101_003);
    await daemon.restart();
    const { stdout } = await sh(
      `cat wide/f99999; ls wide | wc -l; cat ${deep}f; stat -c %s sparse; tail -c 4 sparse; rm -r wide d; ls`,
    );
    expect(stdout).toBe(`99999\n100000\nbottom\n${4 * 1024 * MIB + 4}\nend\nsparse\n`);
    expect(await ws.json("/fsck")).toMatchObject({ problems: [] });
  });
});
