import type { Tools } from "../../process/src/tool.ts";
import { JQ_TOOLS } from "./jq/index.ts";
import { NODE_TOOLS } from "./node/index.ts";
import { YQ_TOOLS } from "./yq/index.ts";

export const LANGUAGE_TOOLS: Tools = { ...JQ_TOOLS, ...NODE_TOOLS, ...YQ_TOOLS };
