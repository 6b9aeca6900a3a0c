/** Who and where a command is. The shell is no machine, so these answers are fixed. */
import { isFile } from "../../../dofs/src/model.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { Tool } from "../../../process/src/tool.ts";

const USER = "user";
const USER_ID = 1000;
const HOST = "localhost";
const SYSTEM = {
  s: "Linux",
  n: HOST,
  r: "0.0.0-worker",
  v: "#1",
  m: "x86_64",
  p: "unknown",
  i: "unknown",
  o: "GNU/Linux",
};

function noOperands([extra]: string[]): void {
  if (extra !== undefined) throw new ToolError(`extra operand ‘${extra}’`);
}

export const uname: Tool = {
  usage: "[OPTION]...",
  options: [
    "-a, --all",
    "-s, --kernel-name",
    "-n, --nodename",
    "-r, --kernel-release",
    "-v, --kernel-version",
    "-m, --machine",
    "-p, --processor",
    "-i, --hardware-platform",
    "-o, --operating-system",
  ],
  async run(call) {
    noOperands(call.args.operands);
    const asked = Object.entries(SYSTEM).filter(([key, value]) =>
      call.args.has("a") ? value !== "unknown" : call.args.has(key),
    );
    call.print(`${asked.map(([, value]) => value).join(" ") || SYSTEM.s}\n`);
  },
};

export const whoami: Tool = {
  usage: "",
  options: [],
  async run(call) {
    noOperands(call.args.operands);
    call.print(`${USER}\n`);
  },
};

export const nproc: Tool = {
  usage: "[--all]",
  options: ["--all"],
  refused: ["--ignore=N"],
  async run(call) {
    noOperands(call.args.operands);
    if (call.process.env.get("OMP_NUM_THREADS")) throw new Refusal("this shell does not read OMP_NUM_THREADS");
    call.print("1\n");
  },
};

export const id: Tool = {
  usage: "[OPTION]...",
  options: ["-u, --user", "-g, --group", "-G, --groups", "-n, --name", "-r, --real"],
  refused: ["-a", "-Z, --context", "-z, --zero"],
  async run(call) {
    if (call.args.operands.some((name) => name !== USER)) throw new Refusal("this shell has one user");
    const asked = ["u", "g", "G"].filter((key) => call.args.has(key));
    if (asked.length > 1) throw new ToolError('cannot print "only" of more than one choice');
    if (asked.length === 1) return call.print(`${call.args.has("n") ? USER : USER_ID}\n`);
    if (call.args.has("n", "r")) throw new ToolError("cannot print only names or real IDs in default format");
    call.print(`${["uid", "gid", "groups"].map((field) => `${field}=${USER_ID}(${USER})`).join(" ")}\n`);
  },
};

export const hostname: Tool = {
  usage: "[OPTION]",
  options: ["-s, --short", "-f, --fqdn, --long"],
  refused: [
    "-a, --alias",
    "-A, --all-fqdns",
    "-b, --boot",
    "-d, --domain",
    "-F, --file",
    "-i, --ip-address",
    "-I, --all-ip-addresses",
    "-y, --yp, --nis",
  ],
  async run(call) {
    if (call.args.operands.length > 0) throw new ToolError("you must be root to change the host name");
    call.print(`${HOST}\n`);
  },
};

export const which: Tool = {
  usage: "[-as] NAME...",
  options: ["-a", "-s"],
  order: "first",
  failure: 2,
  async run(call) {
    if (call.args.operands.length === 0) return 1;
    const directories = (call.process.env.get("PATH") ?? "").split(":");
    for (const name of call.args.operands) {
      const found: string[] = [];
      for (const path of name.includes("/") ? [name] : directories.map((one) => joinPath(one || ".", name))) {
        const info = await ifPresent(call.files.stat(call.path(path)));
        if (info && isFile(info) && info.mode & 0o111) found.push(`${path}\n`);
      }
      if (found.length === 0) call.exitCode = 1;
      if (!call.args.has("s")) call.print(call.args.has("a") ? found.join("") : (found[0] ?? ""));
    }
    return undefined;
  },
};

export const clear: Tool = {
  usage: "",
  options: [],
  refused: ["-T", "-V", "-x"],
  async run(call) {
    call.print("\x1b[H\x1b[2J\x1b[3J");
  },
};
