import { agentCommands } from "./agent/index.ts";
import { archiveCommands } from "./archive/index.ts";
import { cat } from "./cat.ts";
import { doctor } from "./doctor.ts";
import { exec } from "./exec.ts";
import { get } from "./get.ts";
import { grant } from "./grant.ts";
import { historyCommands } from "./history/index.ts";
import { liveCommands } from "./live/index.ts";
import { ls } from "./ls.ts";
import { meter } from "./meter.ts";
import { mount } from "./mount.ts";
import { open } from "./open.ts";
import { put } from "./put.ts";
import { rm } from "./rm.ts";
import { serve } from "./serve.ts";
import { shell } from "./shell.ts";
import { status } from "./status.ts";
import { verify } from "./verify/index.ts";
import { workspaces } from "./workspaces.ts";

/** In the order of the help. */
export const commands = [
  serve,
  exec,
  shell,
  ls,
  cat,
  put,
  get,
  rm,
  mount,
  status,
  meter,
  workspaces,
  doctor,
  verify,
  ...historyCommands,
  ...archiveCommands,
  ...agentCommands,
  ...liveCommands,
  grant,
  open,
];
