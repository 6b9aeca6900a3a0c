/** How time and memory grow with the size of the work. */
import { type Figure, type Measurement, medianOf, memoryOf, ratio, sandbox, timeOf } from "./bench.ts";
import { startInspectedServer } from "./inspected-server.ts";

export const scaling: Measurement = async (bench) => {
  const timeAt = (files: number): Promise<number> =>
    medianOf(async () => {
      const ws = bench.server.workspace();
      const daemon = await bench.mount(ws);
      const ms = await timeOf(async () => {
        await sandbox(ws, `mkdir wide; cd wide; for ((i = 0; i < ${files}; i++)); do printf '%2000s' $i > f$i; done`);
        await daemon.restart({ signal: "SIGTERM" });
        await sandbox(ws, "grep -rl 77 wide | wc -l; rm -r wide");
      });
      await daemon.kill("SIGTERM");
      return ms;
    });
  return [
    ratio("make, read anew and delete 100,000 files, against 10,000", await timeAt(100_000), await timeAt(10_000)),
  ];
};

export const memory: Measurement = async (bench) => {
  const { server, peaksDuring } = await startInspectedServer(bench);
  const ws = server.workspace();
  const daemon = await bench.mount(ws, { backend: "box" });
  const heapDuring = async (what: string, work: () => Promise<unknown>): Promise<Figure> => {
    const { heap, buffers } = await peaksDuring(work);
    const detail = `at its peak, garbage included; byte buffers peak at ${buffers.toFixed(0)} MiB`;
    return { what: `the object's heap while ${what}`, value: heap, unit: "MiB", detail };
  };
  const writing = await heapDuring("a daemon writes 2 GiB", () =>
    daemon.bash("dd if=/dev/urandom of=big bs=1M count=2048 iflag=fullblock conv=fsync"),
  );
  const daemonMiB = await memoryOf(daemon, "VmHWM");
  const read = async () => (await ws.fetch("/file/workspace/big")).body?.pipeTo(new WritableStream());
  const reading = await heapDuring("they are read over HTTP", read);
  const { buffers } = await peaksDuring(read, { collecting: true });
  const source = await bench.tree(100_000);
  const copying = await heapDuring("a daemon writes 100,000 files", () => daemon.bash(`cp -r ${source} tree; sync .`));
  return [
    { what: "the daemon's memory while it writes 2 GiB", value: daemonMiB, unit: "MiB", detail: "peak resident" },
    writing,
    reading,
    {
      what: "its byte buffers in that read",
      value: buffers,
      unit: "MiB",
      detail: "with a collection before each look",
    },
    copying,
  ];
};
