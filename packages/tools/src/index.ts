import type { Tools } from "../../process/src/tool.ts";
import { BORROWED_TOOLS } from "./borrowed/index.ts";
import { SYSTEM_TOOLS } from "./system/index.ts";
import { TEXT_TOOLS } from "./text/index.ts";

export const TOOLS: Tools = {
  ...BORROWED_TOOLS,
  ...SYSTEM_TOOLS,
  ...TEXT_TOOLS,
};
