import { closeSync } from "node:fs";
import type { Driver, DriverHost } from "./driver.ts";
import { DRIVER_NAMES, type DriverName, obstacleTo } from "./driver-choice.ts";
import { StartError } from "./start-error.ts";

export { DRIVER_NAMES, type DriverName };

/**
 * Drivers load on demand, since each needs native modules that the others do without. With `trial`, a FUSE driver
 * first mounts and unmounts: a sandbox may refuse the call itself, and by `mount` it is too late to pick another.
 */
const LOADERS: Record<DriverName, (host: DriverHost, trial: boolean) => Promise<Driver>> = {
  async kernel(host, trial) {
    const { mountFuse, unmount } = await import("./fuse/mount.ts").catch((error: Error) => {
      throw new StartError(`koffi does not load: ${error.message.split("\n")[0]}. Run \`npm install koffi\``);
    });
    if (trial) {
      // Closed first, so that nothing can wait on a mount that nobody serves.
      closeSync(mountFuse(host.mount));
      unmount(host.mount);
    }
    const { KernelDriver } = await import("./fuse/kernel-driver.ts");
    return new KernelDriver(host);
  },
  async libfuse(host, trial) {
    const { LibfuseDriver } = await import("./libfuse/libfuse-driver.ts");
    if (trial) await LibfuseDriver.tryMount(host);
    return new LibfuseDriver(host);
  },
  async mirror(host) {
    const { MirrorDriver } = await import("./mirror/mirror-driver.ts");
    return new MirrorDriver(host);
  },
};

export async function chooseDriver(
  wanted: DriverName | "auto",
  host: DriverHost,
): Promise<{ name: DriverName; driver: Driver }> {
  const passedOver = new Map<string, DriverName[]>();
  for (const name of wanted === "auto" ? DRIVER_NAMES : [wanted]) {
    try {
      const obstacle = obstacleTo(name);
      if (obstacle) throw new StartError(`${obstacle.detail}. ${obstacle.fix}`);
      const driver = await LOADERS[name](host, wanted === "auto");
      const reasons = [...passedOver].map(([reason, names]) => `${names.join(" and ")} cannot work: ${reason}`);
      if (reasons.length > 0) host.log.warn(`using the ${name} driver, since ${reasons.join("; ")}`);
      else if (wanted === "auto") host.log.debug(`using the ${name} driver, since FUSE works here`);
      return { name, driver };
    } catch (error) {
      if (!(error instanceof StartError)) throw error;
      passedOver.set(error.message, [...(passedOver.get(error.message) ?? []), name]);
    }
  }
  const [reason] = passedOver.keys();
  throw new StartError(`the ${wanted} driver cannot mount ${host.mount}: ${reason}, or use --driver mirror`);
}
