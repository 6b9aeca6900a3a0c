import { localFs } from "../../packages/workspace/test/local-workspace.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

conformance("the store on better-sqlite3", () => ({ fs: workspaceOperations(localFs().fs), root: "/workspace" }));
