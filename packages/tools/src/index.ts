import type { Tools } from "../../process/src/tool.ts";
import { AWK_TOOLS } from "./awk/index.ts";
import { BORROWED_TOOLS } from "./borrowed/index.ts";
import { FILE_TOOLS } from "./files/index.ts";
import { FIND_TOOLS } from "./find/index.ts";
import { GREP_TOOLS } from "./grep/index.ts";
import { NUMBER_TOOLS } from "./numbers/index.ts";
import { SED_TOOLS } from "./sed/index.ts";
import { SYSTEM_TOOLS } from "./system/index.ts";
import { TEXT_TOOLS } from "./text/index.ts";

export const TOOLS: Tools = {
  ...FILE_TOOLS,
  ...GREP_TOOLS,
  ...SED_TOOLS,
  ...FIND_TOOLS,
  ...BORROWED_TOOLS,
  ...SYSTEM_TOOLS,
  ...AWK_TOOLS,
  ...NUMBER_TOOLS,
  ...TEXT_TOOLS,
};
