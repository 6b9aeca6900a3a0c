/** Puts two versions of one file, link or folder together: content, mode and other attributes, each apart. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { readText, unencodable, writeText } from "../../../core/src/text.ts";
import { fileType, isFile, PERMISSION_BITS, S_IFREG, samePrint } from "../../../dofs/src/index.ts";
import type { MergeConflict } from "../types.ts";
import type { BaseTree } from "./base.ts";
import { type Choice, cannotSettle, type Options } from "./conflicts.ts";
import { MAX_TEXT_BYTES, mergeLines, TOO_LARGE } from "./lines.ts";
import type { SideTree } from "./trees.ts";

type Side = "ours" | "theirs";

/** What a name will hold. New bytes are made again when they are wanted, so that a plan holds none. */
export interface State {
  mode: number;
  content: Side | (() => Promise<Uint8Array>);
  extras: Side;
}

export interface Outcome {
  /** Undefined if ours stays as it is. With a clash, it has the markers if there can be any. */
  state?: State;
  clash?: Omit<MergeConflict, "path">;
  options?: Options;
}

export const allTheirs = ({ mode }: TreeEntry): State => ({ mode, content: "theirs", extras: "theirs" });

/** Undefined if both changed it, each in its own way. */
function pick<T>(base: T | undefined, ours: T, theirs: T): Side | undefined {
  if (theirs === ours || theirs === base) return "ours";
  return ours === base ? "theirs" : undefined;
}

export class Versions {
  constructor(
    private readonly base: BaseTree,
    private readonly ours: SideTree,
    private readonly theirs: SideTree,
    private readonly source: string,
  ) {}

  /** With no `old`, both sides made it. `theirTree` is where to read `theirs`, if not in the source. */
  async combine(
    old: TreeEntry | undefined,
    ours: TreeEntry,
    theirs: TreeEntry,
    theirTree = this.theirs,
  ): Promise<Outcome> {
    const kind = old ? "content" : "add/add";
    const both = old ? "both sides changed it" : "both sides made it";
    const clash = (why: string): Outcome => ({
      clash: { kind, reason: `${both}, and ${why}` },
      options: { content: isFile(ours) || isFile(theirs) },
    });
    if (samePrint(ours, theirs) || (old && samePrint(old, theirs))) return {};
    if (old && samePrint(old, ours)) return { state: allTheirs(theirs) };
    if (fileType(ours) !== fileType(theirs)) return clash("it has a different type on each");

    const known = old && fileType(old) === fileType(ours) ? old : undefined;
    const [content, mode] = [pick(known?.tag, ours.tag, theirs.tag), pick(known?.mode, ours.mode, theirs.mode)];
    const extras = known ? pick(known.extras, ours.extras, theirs.extras) : "ours";
    const state: State = {
      mode: mode === "theirs" ? theirs.mode : ours.mode,
      content: content ?? "ours",
      extras: extras ?? "ours",
    };
    const [ourMode, theirMode] = [ours, theirs].map((entry) => (entry.mode & PERMISSION_BITS).toString(8));
    if (!content) {
      if (!isFile(ours)) return clash("the link has a different target on each");
      if (Math.max(ours.size, theirs.size, known?.size ?? 0) > MAX_TEXT_BYTES) return clash(TOO_LARGE);
      const merged = await this.lines(known, ours, theirs, theirTree);
      if (typeof merged === "string") return clash(merged);
      // New files conflict unless they are equal, even where one is empty.
      if (merged.hunks.length === 0 && !known) return clash("one of the two is empty");
      state.content = this.later(known, ours, theirs, theirTree);
      if (merged.hunks.length > 0) {
        const reason = old ? "both sides changed the same lines" : "both sides made it, with different content";
        return { state, clash: { kind, reason, hunks: merged.hunks }, options: { markers: true, content: true } };
      }
    }
    if (!mode) return clash(`its mode is ${ourMode} here and ${theirMode} there`);
    if (!extras) return clash("it has a different owner or extended attributes on each");
    return state.content === "ours" && state.mode === ours.mode && extras === "ours" ? {} : { state };
  }

  /** The state that a resolution asks for. `merged` is that of the `Outcome`. */
  async chosen(
    path: string,
    choice: Choice,
    ours?: TreeEntry,
    theirs?: TreeEntry,
    merged?: State,
  ): Promise<State | undefined> {
    if (choice === "ours") return undefined;
    if (choice === "theirs") return theirs && allTheirs(theirs);
    if (choice === "markers") return merged;
    const [file, tree] = ours && isFile(ours) ? [ours, this.ours] : [theirs, this.theirs];
    let bytes = choice.content;
    if (typeof bytes === "string") {
      // The caller saw the text, and not its encoding.
      const old = file && isFile(file) && file.size <= MAX_TEXT_BYTES ? readText(await tree.bytes(file)) : undefined;
      const lacking = old && unencodable(bytes, old.format.encoding);
      if (lacking)
        throw cannotSettle(path, `the file is in ${old.format.encoding}, which has no ${JSON.stringify(lacking)}`);
      bytes = old
        ? writeText(old.format.bom ? bytes.replace(/^\ufeff/, "") : bytes, old.format)
        : new TextEncoder().encode(bytes);
    }
    const content = bytes;
    const mode = merged?.mode ?? S_IFREG | ((file?.mode ?? 0o644) & PERMISSION_BITS);
    return { mode, content: async () => content, extras: merged?.extras ?? (ours ? "ours" : "theirs") };
  }

  private async lines(old: TreeEntry | undefined, ours: TreeEntry, theirs: TreeEntry, theirTree: SideTree) {
    const before = old ? await this.base.bytes(old) : new Uint8Array();
    return mergeLines([before, await this.ours.bytes(ours), await theirTree.bytes(theirs)], ["ours", this.source]);
  }

  /** A function of its own, so that the result holds on to no text. */
  private later(...versions: Parameters<Versions["lines"]>): () => Promise<Uint8Array> {
    return async () => {
      const merged = await this.lines(...versions);
      if (typeof merged === "string") throw new Error(`a file that merged once did not again: ${merged}`);
      return merged.bytes();
    };
  }
}
