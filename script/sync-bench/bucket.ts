/** A large file to and from a bucket that takes 50 ms for each request, by every way in. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { bash } from "../../test/harness/child.ts";
import type { TestWorkspace } from "../../test/harness/server.ts";
import { SlowBucket } from "../../test/harness/slow-bucket.ts";
import { type Bench, type Measurement, MIB, median, REPS, timeOf } from "./bench.ts";
import { startInspectedServer } from "./inspected-server.ts";

const FILE_BYTES = 128 * MIB;

/** The bucket stays in this process, so that its bytes are no part of the object's memory. Returns its address. */
async function serve(bench: Bench, bucket: SlowBucket): Promise<string> {
  const server = createServer(async (request, response) => {
    const key = request.url ?? "";
    if (request.method === "PUT") {
      await bucket.put(key, await buffer(request));
      response.writeHead(204).end();
      return;
    }
    const object = await bucket.get(key);
    response.writeHead(object ? 200 : 404).end(object ? new Uint8Array(await object.arrayBuffer()) : undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  bench.defer(async () => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** curl, since Node's own client takes as much processor time as the object does. */
const curl = (ws: TestWorkspace, route: string, flags = ""): string =>
  `curl -fsS --noproxy '*' -o /dev/null -H Expect: -H 'authorization: Bearer ${ws.server.token}' ${flags} '${ws.url}${route}'`;

export const bucket: Measurement = async function* (bench) {
  const standIn = new SlowBucket();
  const { server, peaksDuring } = await startInspectedServer(bench, await serve(bench, standIn));
  const folder = await bench.folder();
  await writeFile(join(folder, "big"), randomBytes(FILE_BYTES));
  await bash("tar cf big.tar big", folder);

  /** Each way has a workspace of its own, since one that has the chunks would store nothing. */
  async function round(measure: (what: string, work: () => Promise<unknown>) => Promise<void>): Promise<void> {
    const [http, archive, mounted] = [server.workspace(), server.workspace(), server.workspace()];
    await measure("up, over HTTP", () => bash(curl(http, "/file/workspace/big", "-T big"), folder));
    await measure("down, over HTTP", () => bash(curl(http, "/file/workspace/big"), folder));
    await measure("up, in an import", () => bash(curl(archive, "/import", "-X POST -T big.tar"), folder));
    await measure("down, in an export", () => bash(curl(archive, "/export?gzip=false"), folder));
    const daemon = await bench.mount(mounted, { backend: "box" });
    await measure("up, from a mount", () => daemon.bash(`dd if=${folder}/big of=big bs=1M conv=fsync`));
    await daemon.restart({ signal: "SIGTERM" });
    await measure("down, to a new daemon", () => daemon.bash("dd if=big of=/dev/null bs=1M"));
    await daemon.stop();
    standIn.objects.clear();
  }

  // Looking at the heap takes time, so that round is not timed. It warms the others up.
  const peaks = { heap: 0, buffers: 0 };
  await round(async (_, work) => {
    const { heap, buffers } = await peaksDuring(work);
    Object.assign(peaks, { heap: Math.max(peaks.heap, heap), buffers: Math.max(peaks.buffers, buffers) });
  });
  const buffers = `at its peak, garbage included; byte buffers peak at ${peaks.buffers.toFixed(0)} MiB`;
  yield {
    what: "the object's heap while a large file goes to and from R2",
    value: peaks.heap,
    unit: "MiB",
    detail: buffers,
  };

  const ways = new Map<string, { times: number[]; detail: string }>();
  for (let rep = 0; rep < REPS; rep++) {
    await round(async (what, work) => {
      const times = ways.get(what)?.times ?? [];
      const { requests, mostAtOnce } = await standIn.countsOver(async () => times.push(await timeOf(work)));
      ways.set(what, { times, detail: `${requests} requests, at most ${mostAtOnce} at once` });
    });
  }
  for (const [what, { times, detail }] of ways) {
    yield { what: `128 MiB in R2: ${what}`, value: FILE_BYTES / 1000 / median(times), unit: "MB/s", detail };
  }
};
