import type { Extension } from "../../workspace/src/index.ts";

export function mcpRoutes(): Extension {
  return () => [];
}
