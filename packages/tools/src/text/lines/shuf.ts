import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { Batch, bytesOf, lineEndOf, linesOf, withInput, withOutput } from "../streams.ts";
import { countOf, invalid, operandsOf } from "../values.ts";

const MAX_LINES = 1_000_000;
const tooMany = (): Refusal => new Refusal(`this shell shuffles at most ${MAX_LINES} lines`);

/** How many there are to choose from, and the text of each. */
async function choicesOf(call: Call): Promise<[count: number, textOf: (index: number) => string]> {
  const [range, other] = call.args.values("i");
  if (other !== undefined) throw new ToolError("multiple -i options specified");
  if (range !== undefined) {
    if (call.args.has("e")) throw new ToolError("cannot combine -e and -i options");
    operandsOf(call, 0, 0);
    const [low = 1, high = -1] = /^(\d+)-(\d+)$/.exec(range)?.slice(1).map(Number) ?? [];
    if (high < low - 1) throw invalid("invalid input range", range);
    if (!Number.isSafeInteger(high + 1)) throw new Refusal("this shell has no ranges past 2^53");
    return [high - low + 1, (index) => String(low + index)];
  }
  const all = call.args.has("e") ? call.args.operands.map(bytesOf) : [];
  if (!call.args.has("e")) {
    let size = 0;
    await withInput(call, operandsOf(call, 0, 1)[0] ?? "-", async (file) => {
      for await (const lines of linesOf(call, file, lineEndOf(call))) {
        for (const line of lines) size += line.length;
        if (size > MAX_DATA_BYTES) throw tooLarge("the input");
        for (const line of lines) if (all.push(line) > MAX_LINES) throw tooMany();
      }
    });
  }
  return [all.length, (index) => all[index] ?? ""];
}

export const shuf: Tool = {
  usage: "[OPTION]... [FILE]",
  options: [
    "-e, --echo",
    "-i, --input-range=LO-HI",
    "-n, --head-count=COUNT",
    "-o, --output=FILE",
    "-r, --repeat",
    "-z, --zero-terminated",
  ],
  refused: ["--random-source"],
  async run(call) {
    const most = Math.min(...call.args.values("n").map((text) => countOf(text, "invalid line count")));
    const [count, textOf] = await choicesOf(call);
    const [end, repeats] = [lineEndOf(call), call.args.has("r")];
    const wanted = repeats ? most : Math.min(most, count);
    if (!repeats && wanted > MAX_LINES) throw tooMany();
    if (wanted > 0 && count === 0) throw new ToolError("no lines to repeat");
    await withOutput(call, call.args.value("o"), async (to) => {
      const batch = new Batch(to);
      // A Fisher-Yates shuffle that stores only what it has moved, since a range may be huge.
      const moved = new Map<number, number>();
      for (let done = 0; done < wanted; done++) {
        const first = repeats ? 0 : done;
        const chosen = first + Math.floor(Math.random() * (count - first));
        if (batch.add(textOf(moved.get(chosen) ?? chosen) + end)) await batch.send();
        if (!repeats) moved.set(chosen, moved.get(done) ?? done).delete(done);
      }
      await batch.send();
    });
  },
};
