import type { Tools } from "../../../process/src/tool.ts";
import { base64 } from "./bytes/base64.ts";
import { dd } from "./bytes/dd.ts";
import { iconv } from "./bytes/iconv.ts";
import { od } from "./bytes/od.ts";
import { strings } from "./bytes/strings.ts";
import { cksum, sumTool } from "./bytes/sums.ts";
import { tr } from "./bytes/tr.ts";
import { xxd } from "./bytes/xxd.ts";
import { date } from "./date.ts";
import { column } from "./layout/column.ts";
import { fold } from "./layout/fold.ts";
import { nl } from "./layout/nl.ts";
import { expand, unexpand } from "./layout/tabs.ts";
import { comm } from "./lines/comm.ts";
import { cut } from "./lines/cut.ts";
import { join } from "./lines/join.ts";
import { paste } from "./lines/paste.ts";
import { rev, tac } from "./lines/reverse.ts";
import { shuf } from "./lines/shuf.ts";
import { uniq } from "./lines/uniq.ts";
import { cat } from "./parts/cat.ts";
import { head, tail } from "./parts/head-tail.ts";
import { split } from "./parts/split.ts";
import { wc } from "./parts/wc.ts";
import { sort } from "./sort/sort.ts";
import { tee } from "./tee.ts";
import { basename, dirname, yes } from "./words.ts";

export const TEXT_TOOLS: Tools = {
  base64,
  basename,
  cat,
  cksum,
  column,
  comm,
  cut,
  date,
  dd,
  dirname,
  expand,
  fold,
  head,
  iconv,
  join,
  nl,
  od,
  paste,
  rev,
  shuf,
  sort,
  split,
  strings,
  tac,
  tail,
  tee,
  tr,
  unexpand,
  uniq,
  wc,
  xxd,
  yes,
  md5sum: sumTool("md5", 128),
  sha1sum: sumTool("sha1", 160),
  sha224sum: sumTool("sha224", 224),
  sha384sum: sumTool("sha384", 384),
  sha256sum: sumTool("sha256", 256),
  sha512sum: sumTool("sha512", 512),
};
