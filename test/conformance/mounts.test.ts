import { afterAll, beforeAll } from "vitest";
import { obstacleTo } from "../../packages/wsd/src/driver-choice.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer, type TestServer } from "../harness/server.ts";
import { kernelOperations } from "./adapters.ts";
import type { Subject } from "./subject.ts";
import { conformance } from "./suite.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

/** A mount made by `wsd` with this driver. A second daemon shows that each case reached the Durable Object. */
async function startMount(driver: string): Promise<Subject> {
  const workspace = server.workspace();
  const args = ["--driver", driver];
  const writer = await startDaemon(workspace, { args, backend: "writer" });
  const reader = await startDaemon(workspace, { args, backend: "reader" }).catch(async (error: unknown) => {
    await writer.stop();
    throw error;
  });
  // A command starts once its daemon has every commit. Its end does not wait for another process's bulk, and fsync does.
  const behind = async () => {
    await workspace.exec("sync .", { backend: "writer" });
    await workspace.exec("true", { backend: "reader" });
    return { fs: kernelOperations, root: reader.mount };
  };
  return { fs: kernelOperations, root: writer.mount, behind, stop: () => Promise.all([writer.stop(), reader.stop()]) };
}

conformance("the mount", () => startMount("kernel"), needs(hasFuse, "FUSE"));
conformance("the libfuse mount", () => startMount("libfuse"), needs(!obstacleTo("libfuse"), "FUSE and fuse-native"));
conformance("the mirror", () => startMount("mirror"));
