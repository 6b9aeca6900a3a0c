import type { Tools } from "../../../process/src/tool.ts";
import { od } from "./bytes/od.ts";
import { tr } from "./bytes/tr.ts";
import { cut } from "./lines/cut.ts";
import { uniq } from "./lines/uniq.ts";
import { cat } from "./parts/cat.ts";
import { head, tail } from "./parts/head-tail.ts";
import { wc } from "./parts/wc.ts";
import { sort } from "./sort/sort.ts";
import { tee } from "./tee.ts";

export const TEXT_TOOLS: Tools = { cat, cut, head, od, sort, tail, tee, tr, uniq, wc };
