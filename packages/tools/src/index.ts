import type { Tools } from "../../process/src/tool.ts";
import { TEXT_TOOLS } from "./text/index.ts";

export const TOOLS: Tools = {
  ...TEXT_TOOLS,
};
