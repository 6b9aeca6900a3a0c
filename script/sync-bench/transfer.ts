/** 64 MiB through the mount, beside a bare WebSocket to an object that stores the same bytes. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import WebSocket from "ws";
import { CHUNK_SIZE } from "../../packages/dofs/src/index.ts";
import { startWorker } from "../../test/harness/workerd.ts";
import { root } from "../build/root.mjs";
import { type Measurement, median, REPS, ratio, timeOf } from "./bench.ts";

const PIECES = 128;
const IN_FLIGHT = 8;

function exchange(socket: WebSocket, message: (piece: number) => string | Uint8Array): Promise<void> {
  return new Promise((resolve) => {
    let sent = 0;
    let answered = 0;
    while (sent < IN_FLIGHT) socket.send(message(sent++));
    socket.removeAllListeners("message").on("message", () => {
      if (sent < PIECES) socket.send(message(sent++));
      if (++answered === PIECES) resolve();
    });
  });
}

export const transfer: Measurement = async (bench) => {
  const bare = await startWorker(join(root, "script/sync-bench/bare-worker.ts"), {
    durableObjects: { STORE: "BareStore" },
  });
  bench.defer(() => bare.stop());
  const source = join(await bench.folder(), "random");
  const runs: Record<"bareUp" | "bareDown" | "up" | "down", number[]> = { bareUp: [], bareDown: [], up: [], down: [] };
  for (let rep = 0; rep < 2 * REPS - 1; rep++) {
    const bytes = randomBytes(PIECES * CHUNK_SIZE);
    await writeFile(source, bytes);
    const socket = new WebSocket(`${bare.url.replace("http", "ws")}/${rep}`, { perMessageDeflate: false });
    await once(socket, "open");
    runs.bareUp.push(
      await timeOf(() => exchange(socket, (piece) => bytes.subarray(piece * CHUNK_SIZE, (piece + 1) * CHUNK_SIZE))),
    );
    runs.bareDown.push(await timeOf(() => exchange(socket, (piece) => String(piece + 1))));
    socket.terminate();

    const daemon = await bench.mount(bench.server.workspace());
    runs.up.push(await timeOf(() => daemon.bash(`dd if=${source} of=big bs=1M conv=fsync`)));
    await daemon.restart({ signal: "SIGTERM" });
    runs.down.push(await timeOf(() => daemon.bash("dd if=big of=/dev/null bs=1M")));
    await daemon.kill("SIGTERM");
  }
  return [
    ratio("64 MiB up, against a bare WebSocket", median(runs.up), median(runs.bareUp)),
    ratio("64 MiB down, against a bare WebSocket", median(runs.down), median(runs.bareDown)),
  ];
};
