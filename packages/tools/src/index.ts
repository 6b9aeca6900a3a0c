import type { Tools } from "../../process/src/tool.ts";
import { tee } from "./text/tee.ts";

export const TOOLS: Tools = {
  tee,
};
