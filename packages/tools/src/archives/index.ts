import type { Tools } from "../../../process/src/tool.ts";
import { gunzip, gzip, zcat } from "./gzip/declaration.ts";
import { tar } from "./tar/declaration.ts";
import { unzip } from "./unzip/declaration.ts";

export const ARCHIVE_TOOLS: Tools = { gunzip, gzip, tar, unzip, zcat };
