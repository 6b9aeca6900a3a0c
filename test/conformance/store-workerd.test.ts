import { startObjects } from "../../packages/workspace/test/worker-backend/client.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

conformance("the store in workerd", async () => {
  const { open, stop } = await startObjects();
  return { fs: workspaceOperations(open({ keepAlive: true }).fs), root: "/workspace", stop };
});
