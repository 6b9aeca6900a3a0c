import { Buffer } from "node:buffer";
import type { Repository } from "../repository.ts";
import { GITLINK } from "../store/formats.ts";
import { Index } from "../store/index-file.ts";
import { Worktree } from "../worktree/worktree.ts";
import type { Side } from "./changes.ts";

/** Git looks this far for a null byte. */
const SNIFFED = 8000;

export const looksBinary = (data: Buffer): boolean => data.subarray(0, SNIFFED).includes(0);

/** Loads the sides of changes, and says how their attributes want them compared. */
export class Contents {
  readonly repo: Repository;

  constructor(readonly worktree: Worktree) {
    this.repo = worktree.repo;
  }

  /** For commits alone, where the index is not needed. */
  static of(repo: Repository): Contents {
    return new Contents(new Worktree(repo, new Index()));
  }

  async load(path: string, side: Side | undefined): Promise<Buffer> {
    if (!side) return Buffer.alloc(0);
    if (side.mode === GITLINK) return Buffer.from(`Subproject commit ${side.oid}\n`);
    const info = side.onDisk && (await this.worktree.stat(path));
    return info ? this.worktree.content(path, info) : this.repo.objects.blob(side.oid);
  }

  async driver(path: string): Promise<string | boolean | undefined> {
    return (await this.worktree.attributes.of(path)).get("diff");
  }

  async isBinary(path: string, data: Buffer): Promise<boolean> {
    const driver = await this.driver(path);
    return typeof driver === "boolean" ? !driver : looksBinary(data);
  }
}
