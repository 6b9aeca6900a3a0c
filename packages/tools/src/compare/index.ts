import type { Tools } from "../../../process/src/tool.ts";
import { cmp } from "./cmp.ts";
import { diff } from "./diff/declaration.ts";
import { patch } from "./patch/declaration.ts";

export const COMPARE_TOOLS: Tools = { cmp, diff, patch };
