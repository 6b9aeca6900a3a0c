import type { Tools } from "../../../process/src/tool.ts";
import { env, printenv } from "./environment.ts";
import { clear, hostname, id, uname, which, whoami } from "./identity.ts";
import { sleep, timeout } from "./waiting.ts";

export const SYSTEM_TOOLS: Tools = { clear, env, hostname, id, printenv, sleep, timeout, uname, which, whoami };
