import { dirname } from "node:path";
import { FsError } from "../../../dofs/src/index.ts";
import type { Driver, DriverHost } from "../driver.ts";
import type { CommandNews } from "../exec/owners.ts";
import { HostedReplica } from "../hosted-replica.ts";
import type { ToReplica } from "../replica/messages.ts";
import type { ReplicaSetup } from "../replica/replica.ts";
import { StartError } from "../start-error.ts";
import { Mirror } from "./mirror.ts";

/** The least pause before a scan, and the pause as a multiple of the last walk, which bounds the share of a core. */
const PACE = {
  stirred: { ms: 200, walks: 4 },
  blind: { ms: 2000, walks: 30 },
  /** For what raises no event: a write through a mapping, or from another machine. */
  idle: { ms: 30_000, walks: 500 },
};
const RECORD_AFTER_MS = 2000;

/** The `mirror` driver: decides when the folder is scanned and when it is brought up to date. */
export class MirrorDriver implements Driver {
  readonly seesFsync = false;
  private hosted: HostedReplica | undefined;
  private mirror: Mirror | undefined;
  private active = false;
  private last: Promise<unknown> = Promise.resolve();
  private pullIsQueued = false;
  private scanTimer: NodeJS.Timeout | undefined;
  private scanAt = Infinity;
  private recordTimer: NodeJS.Timeout | undefined;

  constructor(private readonly host: DriverHost) {}

  async mount(setup: ReplicaSetup): Promise<void> {
    const { host } = this;
    // Local paths live on the disk alone, so the replica must take whatever it is given.
    this.hosted = new HostedReplica({ ...setup, local: [] }, (message) => host.receive(message), host.timeoutMs);
    const mirror = new Mirror(host, this.hosted, dirname(setup.folder), () => this.scanLater("stirred"));
    this.mirror = mirror;
    await mirror.start().catch((error: Error) => {
      throw error instanceof FsError ? new StartError(`cannot fill ${host.mount}: ${error.detail}`) : error;
    });
    this.active = true;
    mirror.record();
    this.scanLater("stirred");
    this.pullSoon();
  }

  post(message: ToReplica): void {
    this.hosted?.post(message);
    if (message.type !== "reply") return;
    this.pullSoon();
    this.recordLater();
  }

  hear(news: CommandNews): void {
    this.mirror?.suspects.hear(news);
    if (news.step === "expected") this.inBackground((mirror) => mirror.clearTheWay());
  }

  gather(): Promise<void> {
    return this.step((mirror) => mirror.scan(true));
  }

  settled(): Promise<void> {
    return this.step((mirror) => mirror.pull());
  }

  async counts(): Promise<Record<string, number>> {
    return { ...this.mirror?.counts };
  }

  async unmount(): Promise<void> {
    this.active = false;
    clearTimeout(this.scanTimer);
    clearTimeout(this.recordTimer);
    await this.last;
  }

  async close(): Promise<void> {
    await this.unmount();
    this.mirror?.record();
    this.hosted?.close();
    this.mirror?.close();
    this.mirror = undefined;
  }

  private step(work: (mirror: Mirror) => Promise<void>): Promise<void> {
    const done = this.last.then(() => (this.active && this.mirror ? work(this.mirror) : undefined));
    // The caller hears of a failure. The next step only waits for this one.
    this.last = Promise.allSettled([done]);
    return done;
  }

  private inBackground(work: (mirror: Mirror) => Promise<void>): void {
    this.step(work).catch((error: Error) => {
      if (error instanceof FsError) this.host.log.error(error.detail);
      else this.host.ended(error);
    });
  }

  private pullSoon(): void {
    if (!this.active || !this.mirror?.behind || this.pullIsQueued) return;
    this.pullIsQueued = true;
    this.inBackground((mirror) => {
      this.pullIsQueued = false;
      return mirror.pull();
    });
  }

  private scanLater(why: keyof typeof PACE): void {
    if (!this.active || !this.mirror) return;
    const pause = Math.max(PACE[why].ms, PACE[why].walks * this.mirror.walkMs);
    if (Date.now() + pause >= this.scanAt) return;
    this.scanAt = Date.now() + pause;
    clearTimeout(this.scanTimer);
    this.scanTimer = setTimeout(() => this.inBackground((mirror) => this.scanInTurn(mirror)), pause);
  }

  private async scanInTurn(mirror: Mirror): Promise<void> {
    this.scanAt = Infinity;
    try {
      await mirror.scan(false, { mayPutOff: true });
    } finally {
      this.scanLater(mirror.watcher.blind ? "blind" : "idle");
      this.pullSoon();
    }
  }

  private recordLater(): void {
    if (!this.active) return;
    clearTimeout(this.recordTimer);
    this.recordTimer = setTimeout(() => this.inBackground(async (mirror) => mirror.record()), RECORD_AFTER_MS);
  }
}
