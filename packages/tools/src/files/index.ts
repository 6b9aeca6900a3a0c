import type { Tools } from "../../../process/src/tool.ts";
import { chmod } from "./chmod.ts";
import { cp } from "./cp.ts";
import { mkdir, rmdir } from "./directories.ts";
import { du } from "./du.ts";
import { install } from "./install.ts";
import { link, ln } from "./links.ts";
import { ls } from "./ls.ts";
import { mktemp } from "./mktemp.ts";
import { mv } from "./mv.ts";
import { readlink, realpath } from "./real-paths.ts";
import { rm, unlink } from "./rm.ts";
import { stat } from "./stat.ts";
import { touch } from "./touch.ts";
import { tree } from "./tree.ts";
import { sync, truncate } from "./truncate.ts";

export const FILE_TOOLS: Tools = {
  chmod,
  cp,
  du,
  install,
  link,
  ln,
  ls,
  mkdir,
  mktemp,
  mv,
  readlink,
  realpath,
  rm,
  rmdir,
  stat,
  sync,
  touch,
  tree,
  truncate,
  unlink,
};
