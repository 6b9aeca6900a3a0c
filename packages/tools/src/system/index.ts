import type { Tools } from "../../../process/src/tool.ts";
import { env, printenv } from "./environment.ts";
import { clear, hostname, id, nproc, uname, which, whoami } from "./identity.ts";
import { nice, sleep, timeout } from "./waiting.ts";

export const SYSTEM_TOOLS: Tools = {
  clear,
  env,
  hostname,
  id,
  nice,
  nproc,
  printenv,
  sleep,
  timeout,
  uname,
  which,
  whoami,
};
