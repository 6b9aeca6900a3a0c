import type { Tools } from "../../../process/src/tool.ts";
import { curl } from "./declaration.ts";

export const CURL_TOOLS: Tools = { curl };
