import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { orFailure } from "../../../process/src/files/file-error.ts";
import { timeOf } from "../../../process/src/files/file-info.ts";
import type { AttributeChange } from "../../../process/src/protocol.ts";
import { quoteName, quoteWord } from "../../../process/src/quoting.ts";
import { type Instant, instantOf, parseDate, parseStamp, zoneOf } from "../../../process/src/time/index.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { choiceOf } from "../text/values.ts";
import { orExit, statOperand, step } from "./operands.ts";

export const touch: Tool = {
  usage: "[OPTION]... FILE...",
  options: [
    "-a",
    "-c, --no-create",
    "-d, --date=DATE",
    "-f",
    "-h, --no-dereference",
    "-m",
    "-r, --reference=FILE",
    "-t STAMP",
    "--time=WORD",
  ],
  async run(call) {
    const { args } = call;
    const words = args
      .values("time")
      .map((word) => choiceOf(word, "--time", ["atime", "access", "use", "mtime", "modify"]));
    const access = args.has("a") || words.some((word) => !word.startsWith("m"));
    const modification = args.has("m") || words.some((word) => word.startsWith("m"));
    const given = await givenTimes(call);
    if (args.operands.length === 0) throw new ToolError("missing file operand");
    for (const name of args.operands) {
      if (name === "-") throw new Refusal("this shell cannot set the times of standard output");
      const now = instantOf(Date.now());
      const { atime, mtime } = given ?? { atime: now, mtime: now };
      const change = {
        atime: access || !modification ? atime : undefined,
        mtime: modification || !access ? mtime : undefined,
      };
      await touchFile(call, name, change, given !== undefined);
      await step(call);
    }
  },
};

async function givenTimes(call: Call): Promise<{ atime: Instant; mtime: Instant } | undefined> {
  const { args } = call;
  const [date, reference, stamp] = ["d", "r", "t"].map((key) => args.value(key));
  if (!args.has("d", "r", "t")) return undefined;
  if (stamp !== undefined && args.has("d", "r")) throw new ToolError("cannot specify times from more than one source");
  const zone = zoneOf(call.process.env.get("TZ"));
  const read = (base: Instant): Instant => {
    const time =
      stamp !== undefined ? parseStamp(stamp, base, zone) : date === undefined ? base : parseDate(date, base, zone);
    if (!time) throw new ToolError(`invalid date format ${quoteWord(stamp ?? date ?? "")}`);
    return time;
  };
  if (reference === undefined) {
    const time = read(instantOf(Date.now()));
    return { atime: time, mtime: time };
  }
  const info = await orExit(
    `failed to get attributes of ${quoteName(reference)}`,
    statOperand(call, reference, !args.has("h")),
  );
  return { atime: read(timeOf(info, "atime")), mtime: read(timeOf(info)) };
}

async function touchFile(call: Call, name: string, change: AttributeChange, isGiven: boolean): Promise<void> {
  const { args, files } = call;
  const path = call.path(name);
  const failure = await orFailure(files.setAttributes(path, change, !args.has("h")));
  if (!failure || (failure.code === "ENOENT" && args.has("c"))) return;
  if (args.has("c", "h") || (name.endsWith("/") && failure.code !== "EACCES")) {
    return call.fail(`setting times of ${quoteName(name)}: ${failure.reason}`);
  }
  await call.attempt(`cannot touch ${quoteName(name)}`, async () => {
    if (failure.code !== "ENOENT" && failure.code !== "EACCES") throw failure;
    // Anyone may touch a device that they can write to.
    await (await call.open(name, "append")).release();
    if (isGiven) await files.setAttributes(path, change);
  });
}
