/** What small writes send and store, and what an overwrite downloads. These are counts, so each runs once. */
import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TestWorkspace } from "../../test/harness/server.ts";
import { clientOf, costOf, type Figure, type Measurement, MIB, perByte } from "./bench.ts";

const APPENDS = 2000;
const LINE_BYTES = 100;
const RANDOM_WRITES = 200;
const BLOCK_BYTES = 4096;
const FILE_BYTES = 64 * MIB;

/** A bash command that runs JavaScript, with `fs` and `crypto` in reach. */
const node = (script: string): string => `node -e '${script}'`;

export const appends: Measurement = async function* (bench) {
  const lines = Array.from(
    { length: APPENDS },
    () =>
      `${randomBytes(LINE_BYTES)
        .toString("base64")
        .slice(0, LINE_BYTES - 1)}\n`,
  );
  const text = lines.join("");
  const stored = async (way: string, ws: TestWorkspace, append: () => Promise<unknown>): Promise<Figure> => {
    const { databaseBytes } = await costOf(ws, append);
    if ((await ws.read("log")) !== text) throw new Error(`the appends ${way} left the wrong text`);
    return perByte(`2,000 appends of 100 bytes ${way}: stored`, databaseBytes, text.length);
  };
  const [direct, shell, mounted] = [bench.server.workspace(), bench.server.workspace(), bench.server.workspace()];

  const { fs } = await clientOf(direct);
  yield await stored("through fs", direct, async () => {
    for (const line of lines) await fs.appendFile("log", line);
  });

  await shell.write("lines", text);
  const loop = 'while read -r line; do echo "$line" >> log; done < lines';
  yield await stored("in the worker shell", shell, () => shell.exec(loop, { backend: "worker", timeoutMs: 600_000 }));

  const source = join(await bench.folder(), "lines");
  await writeFile(source, text);
  const daemon = await bench.mount(mounted);
  const script = `const log = fs.openSync("log", "a");
    for (const line of fs.readFileSync("${source}", "utf8").split(/^/m)) { fs.writeSync(log, line); fs.fsyncSync(log); }`;
  yield await stored("on a mount, with fsync", mounted, () => daemon.bash(node(script)));
};

export const randomWrites: Measurement = async (bench) => {
  const [ws, proxy] = [bench.server.workspace(), await bench.proxy()];
  const daemon = await bench.mount(ws, { via: proxy.url });
  await daemon.bash(`head -c ${FILE_BYTES} /dev/urandom > big; sync big`);
  const script = `const big = fs.openSync("big", "r+");
    for (let i = 0; i < ${RANDOM_WRITES}; i++) {
      const block = require("node:crypto").randomBytes(${BLOCK_BYTES});
      fs.writeSync(big, block, 0, block.length, block.length * Math.floor(Math.random() * ${FILE_BYTES / BLOCK_BYTES}));
      fs.fsyncSync(big);
    }`;
  const before = proxy.bytes.up;
  const { databaseBytes } = await costOf(ws, () => daemon.bash(node(script)));
  const [what, written] = ["200 random 4 KiB writes with fsync, in 64 MiB", RANDOM_WRITES * BLOCK_BYTES];
  return [
    perByte(`${what}: sent`, proxy.bytes.up - before, written),
    perByte(`${what}: stored`, databaseBytes, written),
  ];
};

export const coldOverwrite: Measurement = async (bench) => {
  const [ws, proxy] = [bench.server.workspace(), await bench.proxy()];
  await ws.write("big", randomBytes(FILE_BYTES));
  const daemon = await bench.mount(ws, { via: proxy.url });
  await daemon.bash("dd if=/dev/urandom of=big bs=64k count=1024 iflag=fullblock conv=notrunc,fsync");
  const detail = "in blocks of 64 KiB, the daemon's start included";
  return [{ what: "downloaded to overwrite a cold 64 MiB file", value: proxy.bytes.down / MIB, unit: "MiB", detail }];
};
