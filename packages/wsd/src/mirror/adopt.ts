import { closeSync, rmdirSync, unlinkSync } from "node:fs";
import {
  type Content,
  contentTag,
  fileType,
  isDirectory,
  isFile,
  sameContent,
  symlinkContent,
} from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Node } from "../replica/node.ts";
import { below, codeOf, Disturbed, isRacy, type Seen } from "./disk.ts";
import type { Folder } from "./folder.ts";
import { type Ledger, recordedAt } from "./ledger.ts";
import type { Item, Place } from "./shadow.ts";
import type { Found } from "./survey.ts";
import { contentOf } from "./windows.ts";

/** What cannot be read or removed is left for the first scan, which reports it or keeps it. */
const LEFT_FOR_THE_SCAN = ["EACCES", "EPERM", "ENOTEMPTY", "ENOENT"];

const tagOf = (content: Content): string => contentTag(content, nativeCodec.hash);

/**
 * Builds the first shadow from what is in the folder at the start. It holds only what the folder and the workspace
 * both have, so nothing counts as deleted, and the first scan takes the rest as new.
 */
export class Adoption {
  constructor(
    private readonly folder: Folder,
    private readonly ledger: Ledger,
  ) {}

  /** @param dir Unset where the workspace has no such directory. */
  async visit(dir: Item | undefined, found: Found, path: string): Promise<void> {
    const { hosted, disk } = this.folder;
    if (dir) await this.takeMode(dir.node, found.seen, path);
    const entries = dir && (await hosted.call(() => hosted.replica.list(dir.node)));
    for (const [name, child] of found.children ?? []) {
      await disk.breathe();
      const node = entries?.byName.get(name)?.node;
      const match = dir && node && fileType(node) === fileType(child.seen) ? { dir, name, node } : undefined;
      try {
        if (isDirectory(child.seen)) await this.takeDirectory(child, below(path, name), match);
        else await this.takeFile(child.seen, below(path, name), match);
      } catch (error) {
        if (!(error instanceof Disturbed) && !LEFT_FOR_THE_SCAN.includes(codeOf(error) ?? "")) throw error;
      }
    }
  }

  private async takeDirectory(found: Found, path: string, match: Match | undefined): Promise<void> {
    const { disk } = this.folder;
    const item = match && this.bind(match, found.seen);
    await this.visit(item, found, path);
    const seen = disk.expect(path, found.seen.key);
    if (item) item.seen = seen;
    else if (recordedAt(this.ledger, seen.key, path)) rmdirSync(disk.absolute(path));
  }

  private async takeFile(surveyed: Seen, path: string, match: Match | undefined): Promise<void> {
    const { disk } = this.folder;
    const { id, tag } = recordedAt(this.ledger, surveyed.key, path) ?? {};
    if (!match && tag === undefined) return;
    const racy = isRacy(surveyed);
    const content = this.read(surveyed, path);
    if (match && sameContent(content, match.node.content)) {
      const item = this.bind(match, surveyed);
      if (item) item.racy = racy && isFile(surveyed);
    } else if (tag === tagOf(content)) {
      // Untouched here, and since changed or deleted in the workspace.
      if (disk.expect(path, surveyed.key).mtimeNs === surveyed.mtimeNs) unlinkSync(disk.absolute(path));
    } else if (match && id === match.node.id && tag === tagOf(match.node.content)) {
      // Edited here, and untouched in the workspace.
      const item = this.bind(match, surveyed);
      if (item) item.racy = true;
    } else {
      // It becomes a conflict copy, which takes its mode with it.
      return;
    }
    if (match) await this.takeMode(match.node, surveyed, path);
  }

  /** Sends a chmod that was made while the daemon was stopped, unless the workspace has had one too. */
  private async takeMode(node: Node, { key, mode }: Seen, path: string): Promise<void> {
    const { hosted } = this.folder;
    const recorded = recordedAt(this.ledger, key, path);
    if (recorded?.id !== node.id || recorded.diskMode === mode || recorded.nodeMode !== node.mode) return;
    await hosted.call(() => hosted.replica.setAttributes(node, { mode }));
  }

  private read(surveyed: Seen, path: string): Content {
    if (!isFile(surveyed)) return symlinkContent(surveyed.target);
    const { fd, seen } = this.folder.disk.open(path, surveyed);
    try {
      return contentOf(fd, seen);
    } finally {
      closeSync(fd);
    }
  }

  /** Fails where names share an inode on one side only. */
  private bind({ dir, name, node }: Match, seen: Seen): Item | undefined {
    const { shadow } = this.folder;
    const known = shadow.byKey.get(seen.key);
    if (known !== shadow.byNode.get(node)) return undefined;
    const item = known ?? shadow.add(node, seen);
    shadow.link(dir, name, item);
    return item;
  }
}

type Match = Place & { node: Node };
