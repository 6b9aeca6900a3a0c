import { startDaemon } from "../harness/daemon.ts";
import { startServer } from "../harness/server.ts";
import { kernelOperations } from "./adapters.ts";
import type { Subject } from "./subject.ts";

/** A mount made by `wsd` with these arguments. A second daemon shows that each case reached the Durable Object. */
export async function startMount(args: string[] = []): Promise<Subject> {
  const started = [];
  const stop = async () => {
    for (const part of started.reverse()) await part.stop();
  };
  try {
    const server = await startServer();
    started.push(server);
    const workspace = server.workspace();
    started.push(await startDaemon(workspace, { args, backend: "writer" }));
    started.push(await startDaemon(workspace, { args, backend: "reader" }));
    const [, writer, reader] = started;
    // A command ends once its daemon's writes are committed, and starts once its daemon has every commit.
    const behind = async () => {
      for (const backend of ["writer", "reader"]) await workspace.exec("true", { backend });
      return { fs: kernelOperations, root: reader.mount };
    };
    return { fs: kernelOperations, root: writer.mount, behind, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
