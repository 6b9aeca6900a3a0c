import { startObjects } from "../../packages/workspace/test/worker-backend/client.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

conformance("the store in workerd", async () => {
  const { connect, stop } = await startObjects();
  return { fs: workspaceOperations((await connect()).fs), root: "/workspace", stop };
});
