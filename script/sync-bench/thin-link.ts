/** Small, urgent work while another process's large file crawls up a thin link. */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestDaemon } from "../../test/harness/daemon.ts";
import type { TestWorkspace } from "../../test/harness/server.ts";
import { type Measurement, sandbox, timeOf } from "./bench.ts";

const BYTES_PER_SECOND = 1_000_000;
const UPLOAD_SECONDS = 30;
const ONE_WAY_MS = 25;
/** Long enough for the upload to fill whatever it may have in flight. */
const HEAD_START_MS = 2500;

const PROBES: Record<string, (ws: TestWorkspace, daemon: TestDaemon) => Promise<unknown>> = {
  "a cold read of 5 KB": (_, daemon) => daemon.bash("cat cold/small"),
  "exec of echo": (ws) => sandbox(ws, "echo hi"),
  "exec of echo into a file": (ws) => sandbox(ws, "echo hi > note"),
};

export const thinLink: Measurement = async function* (bench) {
  // Each has an upload of its own, since a slow one would use up the next one's.
  for (const [name, probe] of Object.entries(PROBES)) {
    const [ws, proxy] = [bench.server.workspace(), await bench.proxy()];
    await ws.write("cold/small", randomBytes(5000));
    Object.assign(proxy, { upBytesPerSecond: BYTES_PER_SECOND, delayMs: ONE_WAY_MS });
    const daemon = await bench.mount(ws, { via: proxy.url });
    await daemon.bash(`head -c ${UPLOAD_SECONDS * BYTES_PER_SECOND} /dev/urandom > big`);
    await sleep(HEAD_START_MS);
    const ms = await timeOf(() => probe(ws, daemon));
    const detail = `${(proxy.bytes.up / 1e6).toFixed(1)} MB had left the daemon by then; a round trip is ${2 * ONE_WAY_MS} ms`;
    yield { what: `${name}, behind 30 s of upload at 1 MB/s`, value: ms / 1000, unit: "s", detail };
    Object.assign(proxy, { upBytesPerSecond: Number.POSITIVE_INFINITY, delayMs: 0 });
    proxy.cut();
    await daemon.stop();
  }
};
