import type { Client } from "../../client/client.ts";
import { serverEvents } from "../../client/server-events.ts";
import { CliError } from "../../errors.ts";
import { Progress } from "../../transfer/progress.ts";

const ADVICE = { fork: "run it again", merge: "if it began, it will finish by itself; see dws log" };

/** Posts to a route that tells of its progress, and shows that while it lasts. */
export async function withProgress<Result, Step extends { bytes: number }>(
  client: Client,
  kind: keyof typeof ADVICE,
  json: object,
  filesOf: (step: Step) => number,
): Promise<Result> {
  const progress = new Progress();
  const follow = async (): Promise<Result> => {
    const response = await client.send("POST", `/${kind}`, { json, headers: { accept: "text/event-stream" } });
    for await (const { event, data } of serverEvents(client.bytes(response))) {
      if (event === "result") return data as Result;
      if (event === "error") {
        const { code, message } = data as { code: string; message: string };
        throw new CliError(code, message);
      }
      [progress.files, progress.bytes] = [filesOf(data as Step), (data as Step).bytes];
    }
    throw new CliError("CONNECTION_LOST", `the reply ended before the ${kind} did; ${ADVICE[kind]}`);
  };
  const result = follow();
  await progress.show(result.then(() => undefined));
  return result;
}
