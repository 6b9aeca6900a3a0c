/** Which drivers can work on this machine. It loads no native module, so it works where they are missing. */
import { spawnSync } from "node:child_process";
import { diagnoseFuse, type FuseCheck } from "./fuse/diagnose.ts";

/** The best comes first. */
export const DRIVER_NAMES = ["kernel", "libfuse", "mirror"] as const;
export type DriverName = (typeof DRIVER_NAMES)[number];

/** What keeps a driver from working here, short of trying to mount. */
export function obstacleTo(driver: DriverName): FuseCheck | undefined {
  if (driver === "mirror") return undefined;
  const problems = diagnoseFuse().checks.filter((check) => !check.ok);
  if (driver === "kernel") return problems[0];
  return problems.find((check) => check.name !== "koffi") ?? fuseNativeProblem();
}

/** In a process of its own, because a native module that does not fit can crash its host. */
function fuseNativeProblem(): FuseCheck | undefined {
  const name = "fuse-native";
  const script = `require("node:module").createRequire(process.argv[1])("${name}")`;
  const { status, stderr } = spawnSync(process.execPath, ["-e", script, import.meta.url], { encoding: "utf8" });
  if (status === 0) return undefined;
  if (stderr.includes("libfuse.so.2")) {
    return { name, ok: false, detail: "libfuse 2 is not installed", fix: "Install it: `apt-get install libfuse2`" };
  }
  const detail = `the optional package ${name} ${stderr.includes("MODULE_NOT_FOUND") ? "is not installed" : "does not load"}`;
  return { name, ok: false, detail, fix: `Run \`npm install ${name}\`` };
}
