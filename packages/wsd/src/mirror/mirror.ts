import { setImmediate as nextTurn } from "node:timers/promises";
import { ERRNOS, FsError } from "../../../dofs/src/index.ts";
import type { DriverHost } from "../driver.ts";
import type { HostedReplica } from "../hosted-replica.ts";
import { WAIT_FOR_DATA } from "../replica/wait.ts";
import { StartError } from "../start-error.ts";
import { Adoption } from "./adopt.ts";
import { codeOf, Disk, readable } from "./disk.ts";
import type { Folder, Trouble } from "./folder.ts";
import { readLedger, writeLedger } from "./ledger.ts";
import { Pull } from "./pull.ts";
import { Push } from "./push.ts";
import { Rewind } from "./rewind.ts";
import { Shadow } from "./shadow.ts";
import { type Found, Survey } from "./survey.ts";
import { Suspects } from "./suspects.ts";
import { Watcher } from "./watcher.ts";
import { Withholding } from "./withholding.ts";
import { FolderWriter } from "./writer.ts";

/** How often a step starts over because programs changed the folder under it. */
const ROUNDS = 4;
/** This disk cannot hold such a name, so trying again is no use. */
const UNFIT_NAME = ["ENAMETOOLONG", "EILSEQ"];

/** Keeps a folder and a replica the same. Its caller runs one step at a time. */
export class Mirror {
  readonly counts = { scans: 0, pulls: 0 };
  readonly watcher: Watcher;
  readonly suspects: Suspects;
  /** The replica may have something that the folder lacks. */
  behind = true;
  /** How long the last walk of the folder took. */
  walkMs = 0;
  private readonly folder: Folder;
  private readonly rewind: Rewind;
  private readonly writer: FolderWriter;
  private reported = new Set<string>();
  private ledgerIsOld = true;
  /** Until then, the shadow knows less than the ledger on the disk. */
  private started = false;

  /** @param stirred Asks for a scan soon. */
  constructor(
    private readonly host: DriverHost,
    private readonly hosted: HostedReplica,
    private readonly cache: string,
    private readonly stirred: () => void,
  ) {
    const { view } = hosted.replica;
    const disk = new Disk(host.mount);
    const shadow = new Shadow(view, disk.expect(""));
    this.suspects = new Suspects(host.mount);
    this.folder = {
      disk,
      shadow,
      suspects: this.suspects,
      withholding: new Withholding(),
      hosted,
      isLocal: (path) => host.isLocal(path),
    };
    this.rewind = new Rewind(hosted.replica);
    this.writer = new FolderWriter(this.folder, cache);
    this.watcher = new Watcher(disk, host.log, stirred);
    view.observer = {
      nodeChanged: (node, content) => {
        const item = shadow.byNode.get(node);
        if (item) item.superseded ??= content;
        this.behind = true;
      },
      entryChanged: () => {
        this.behind = true;
      },
    };
  }

  async start(): Promise<void> {
    const { root } = await this.survey();
    await new Adoption(this.folder, readLedger(this.cache)).visit(this.folder.shadow.root, root, "");
    await this.scan(false);
    await this.pull();
    this.started = true;
  }

  /** Gives the replica the folder's changes. With `barrier`, it leaves none for later. */
  async scan(barrier: boolean, { mayPutOff = false, again = false } = {}): Promise<void> {
    if (barrier) this.retryRefused();
    const census = this.suspects.census();
    this.watcher.heard = false;
    const { survey, root } = await this.survey();
    this.suspects.surveyed();
    const push = new Push(this.folder, this.rewind, survey, barrier, mayPutOff);
    try {
      await push.run(root);
    } finally {
      this.behind ||= push.changed;
      this.ledgerIsOld ||= push.changed;
    }
    if (!survey.disturbed && !push.putOff) this.suspects.settle(census);
    this.watcher.heard ||= push.putOff;
    if (push.putOff || push.unfinished || survey.disturbed) this.stirred();
    // Removals come last, so a file that did not fit may fit now.
    if (push.removed && this.folder.withholding.foundNoRoom && !again)
      return this.scan(barrier, { mayPutOff, again: true });
    this.report([...survey.troubles, ...push.troubles]);
  }

  /** Takes what has changed so far, so that a command which starts now is not suspected of it. */
  async clearTheWay(): Promise<void> {
    const census = this.suspects.census();
    // Two turns hold one whole poll of the event loop, which delivers the events of all changes before the census.
    await nextTurn();
    await nextTurn();
    // A write through a mapping raises no event.
    if (this.watcher.heard || this.watcher.blind || this.suspects.ranUntil(census).length > 0) await this.scan(false);
    else this.suspects.settle(census);
  }

  /** Gives the folder the replica's changes. Fails if the disk or the workspace keeps it from that. */
  async pull(): Promise<void> {
    const { hosted, host } = this;
    for (let round = 1; this.behind; round++) {
      await hosted.call(() => {
        if (hosted.replica.view.acknowledged < this.rewind.batch) throw WAIT_FOR_DATA;
      });
      this.behind = false;
      this.ledgerIsOld = true;
      this.counts.pulls++;
      const pull = new Pull(this.folder, this.writer);
      try {
        await pull.run();
        for (const { path, error } of pull.troubles) {
          const message = `cannot write ${readable(path)} in ${host.mount}: ${error.message}`;
          if (!UNFIT_NAME.includes(codeOf(error) ?? "")) throw new FsError(errnoOf(error), message);
          host.log.warn(message);
        }
      } catch (error) {
        this.behind = true;
        throw error;
      }
      const [blocked] = pull.blocked;
      if (blocked === undefined) return;
      if (round === ROUNDS) return host.log.warn(`${readable(blocked)} is out of date: something local is in its way`);
      this.behind = true;
      await this.scan(false);
    }
  }

  /** Writes the ledger, unless it would vouch for content that the workspace does not have. */
  record(): void {
    const { replica } = this.hosted;
    if (!this.started || !this.ledgerIsOld || replica.pendingBytes > 0 || replica.sync.refusals.any) return;
    try {
      writeLedger(this.cache, this.folder.shadow);
      this.ledgerIsOld = false;
    } catch (error) {
      this.host.log.warn(`cannot record the folder's state: ${(error as Error).message}`);
    }
  }

  close(): void {
    this.watcher.keepOnly(new Map());
    this.writer.close();
  }

  private async survey(): Promise<{ survey: Survey; root: Found }> {
    const { disk, shadow } = this.folder;
    for (let round = 1; ; round++) {
      const since = performance.now();
      const seen = disk.look("");
      if (seen?.key !== shadow.root.seen.key) {
        throw new StartError(`${this.host.mount} was removed or replaced; start wsd again to fill it`);
      }
      this.counts.scans++;
      const survey = new Survey(this.folder, (path, dir) => this.watcher.add(path, dir));
      const root = await survey.walk("", seen);
      this.watcher.keepOnly(survey.byKey);
      this.walkMs = performance.now() - since;
      if (!survey.disturbed || round === ROUNDS) return { survey, root };
    }
  }

  private retryRefused(): void {
    for (const node of this.hosted.replica.sync.refusals.takeContent()) {
      const item = this.folder.shadow.byNode.get(node);
      if (!item) continue;
      item.written = true;
      // The node has the workspace's content again, and that is what the file must be compared with.
      item.superseded = undefined;
    }
  }

  /** Each trouble fails the commands that are running when it first shows, and not every later one. */
  private report(troubles: Trouble[]): void {
    const before = this.reported;
    this.reported = new Set();
    for (const { path, error, seen } of troubles) {
      const message = `${readable(path) || "."} is not in the workspace: ${error.message}`;
      const key = `${seen?.ctimeNs} ${message}`;
      this.reported.add(key);
      if (before.has(key)) continue;
      this.host.log.error(message);
      this.host.writeFailed({ code: errnoOf(error), message });
    }
  }
}

function errnoOf(error: Error): FsError["code"] {
  return ERRNOS.find((code) => code === codeOf(error)) ?? "EIO";
}
