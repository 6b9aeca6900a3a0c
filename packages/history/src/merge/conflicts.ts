/** The conflicts of one merge, and the caller's resolutions for them. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { absolutePath } from "../path.ts";
import type { MergeConflict, MergeResolution } from "../types.ts";

const MAX_CONFLICTS = 1000;
const MAX_HUNK_CHARACTERS = 2 * 1024 * 1024;

export type Choice = "ours" | "theirs" | "markers" | { content: string | Uint8Array };

/** What a conflict can be settled with, besides taking a side. */
export interface Options {
  markers?: boolean;
  content?: boolean;
}

export const cannotSettle = (path: string, why: string): Error =>
  new WorkspaceError("EINVAL", `the resolution for ${path} cannot be used: ${why}`);

export class Conflicts {
  /** The first of those that are not settled. */
  readonly listed: MergeConflict[] = [];
  private readonly open = new Set<string>();
  private readonly choices = new Map<string, Choice>();
  private readonly used = new Set<string>();
  private characters = 0;

  constructor(resolutions: readonly MergeResolution[]) {
    for (const resolution of resolutions) {
      const path = absolutePath(resolution.path);
      if (this.choices.has(path)) throw cannotSettle(path, "it is given twice");
      this.choices.set(path, "take" in resolution ? resolution.take : { content: resolution.content });
    }
  }

  /** Settles a conflict at this path, if there is one and the caller has not. */
  prefer(path: string, choice: Choice): void {
    if (!this.choices.has(path)) this.choices.set(path, choice);
    this.used.add(path);
  }

  get count(): number {
    return this.open.size;
  }

  /** The caller's choice for the path, or for a folder above it. With none, the conflict is listed. */
  settle(conflict: MergeConflict, options: Options = {}): Choice | undefined {
    const { path, reason } = conflict;
    for (let end = path.length; end >= 0; end = end === 0 ? -1 : path.lastIndexOf("/", end - 1)) {
      const above = path.slice(0, end) || "/";
      const choice = this.choices.get(above);
      if (!choice) continue;
      this.used.add(above);
      const fits = choice === "markers" ? options.markers : typeof choice === "string" || options.content;
      if (above === path && !fits) throw cannotSettle(path, `${reason}; take "ours" or "theirs"`);
      if (typeof choice !== "string" && above !== path) throw cannotSettle(above, "a folder has no content");
      if (fits) return choice;
    }
    this.add(conflict);
    return undefined;
  }

  /** One that settles nothing is likely for a path that is misspelt, or for a tree that has changed since the preview. */
  checkAllUsed(): void {
    const unused = [...this.choices.keys()].find((path) => !this.used.has(path));
    if (unused !== undefined) throw cannotSettle(unused, "there is no conflict there; preview the merge again");
  }

  private add({ hunks, ...conflict }: MergeConflict): void {
    if (this.open.has(conflict.path)) return;
    if (this.open.add(conflict.path).size > MAX_CONFLICTS) return;
    const shown = hunks?.filter(({ base, ours, theirs }) => {
      const size = base.length + ours.length + theirs.length + 64;
      const fits = this.characters + size <= MAX_HUNK_CHARACTERS;
      if (fits) this.characters += size;
      return fits;
    });
    const moreHunks = shown?.length !== hunks?.length;
    this.listed.push({ ...conflict, ...(shown && { hunks: shown }), ...(moreHunks && { moreHunks }) });
  }
}
