import type { Tools } from "../../process/src/tool.ts";
import { ARCHIVE_TOOLS } from "./archives/index.ts";
import { AWK_TOOLS } from "./awk/index.ts";
import { BORROWED_TOOLS } from "./borrowed/index.ts";
import { COMPARE_TOOLS } from "./compare/index.ts";
import { CURL_TOOLS } from "./curl/index.ts";
import { FILE_TYPE_TOOLS } from "./file/index.ts";
import { FILE_TOOLS } from "./files/index.ts";
import { FIND_TOOLS } from "./find/index.ts";
import { GREP_TOOLS } from "./grep/index.ts";
import { NUMBER_TOOLS } from "./numbers/index.ts";
import { RG_TOOLS } from "./rg/index.ts";
import { SED_TOOLS } from "./sed/index.ts";
import { SYSTEM_TOOLS } from "./system/index.ts";
import { TEXT_TOOLS } from "./text/index.ts";
import { TIMING_TOOLS } from "./timing/index.ts";

export const TOOLS: Tools = {
  ...FILE_TYPE_TOOLS,
  ...CURL_TOOLS,
  ...COMPARE_TOOLS,
  ...ARCHIVE_TOOLS,
  ...FILE_TOOLS,
  ...GREP_TOOLS,
  ...SED_TOOLS,
  ...FIND_TOOLS,
  ...BORROWED_TOOLS,
  ...SYSTEM_TOOLS,
  ...AWK_TOOLS,
  ...NUMBER_TOOLS,
  ...RG_TOOLS,
  ...TEXT_TOOLS,
  ...TIMING_TOOLS,
};
