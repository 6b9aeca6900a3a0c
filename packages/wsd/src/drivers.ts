import type { Driver, DriverHost } from "./driver.ts";
import { diagnoseFuse } from "./fuse/diagnose.ts";
import { StartError } from "./start-error.ts";

export const DRIVER_NAMES = ["kernel"] as const;
export type DriverName = (typeof DRIVER_NAMES)[number];

/** Drivers load on demand, since each needs native modules that the others do without. */
export async function chooseDriver(
  _wanted: DriverName | "auto",
  host: DriverHost,
): Promise<{ name: DriverName; driver: Driver }> {
  const problem = diagnoseFuse().checks.find((check) => !check.ok);
  if (problem) throw new StartError(`cannot mount ${host.mount}: ${problem.detail}. ${problem.fix}`);
  const { KernelDriver } = await import("./fuse/kernel-driver.ts");
  return { name: "kernel", driver: new KernelDriver(host) };
}
