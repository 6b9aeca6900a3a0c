/** `fork` and `merge`, which an application must ask for. */
import * as z from "zod";
import type { MergeConflict, MergeResolution, MergeResult } from "../../../workspace/src/index.ts";
import { leading, shorten, withNote } from "../bounds.ts";
import { defineTool, pathField, shownPath, ToolError, textField } from "../tool.ts";
import { changeLine } from "./history.ts";

const CHANGES_SHOWN = 100;
const HUNKS_SHOWN = 10;

const name = z.string().min(1).max(256);

export const fork = defineTool({
  name: "fork",
  access: "write",
  description:
    "Copy all files into a new workspace, where another agent can work without disturbing this one. You stay here. " +
    "`merge` brings its changes back.",
  input: z.strictObject({ name, at: name.optional().describe("A snapshot to start from; now by default") }),
  async run({ name, at }, { workspace }) {
    const { rev, behind } = await workspace.history.fork(name, { at });
    return { name, rev, behind };
  },
  logged: ({ name }) => ({ name }),
});

const RESOLUTION = z.strictObject({
  path: pathField,
  take: z
    .enum(["ours", "theirs", "markers"])
    .optional()
    .describe("ours is this workspace; markers writes both, as git does"),
  content: textField.optional().describe("The file's whole text, in place of `take`"),
});

function resolutionOf({ path, take, content }: z.infer<typeof RESOLUTION>): MergeResolution {
  if (take && content === undefined) return { path, take };
  if (!take && content !== undefined) return { path, content };
  throw new ToolError("EINVAL", `give one of \`take\` and \`content\` for ${path}`);
}

function bounded({ hunks, ...conflict }: MergeConflict, budget: number): MergeConflict {
  const most = Math.floor(budget / 8);
  const cut = hunks?.slice(0, HUNKS_SHOWN).map(({ line, base, ours, theirs }) => ({
    line,
    base: shorten(base, most),
    ours: shorten(ours, most),
    theirs: shorten(theirs, most),
  }));
  const shown = cut && leading(cut, budget / 2);
  return { ...conflict, hunks: shown, ...(shown?.length !== hunks?.length && { moreHunks: true }) };
}

const conflictText = ({ path, reason, hunks = [], moreHunks }: MergeConflict): string =>
  [
    `conflict in ${shownPath(path)}: ${reason}`,
    ...hunks.map(({ line, ours, theirs }) => `<<<<<<< ours, line ${line}\n${ours}=======\n${theirs}>>>>>>> theirs`),
    ...(moreHunks ? ["and more hunks"] : []),
  ].join("\n");

function noteOn({ merged, dryRun, conflicts, changeCount, remaining, notes = [] }: MergeResult, shown: number): string {
  const parts = [
    dryRun && "This was a dry run, and changed nothing.",
    !merged &&
      conflicts.length > 0 &&
      `${conflicts.length} conflicts stop the merge, so nothing was changed. Call again with \`resolutions\`.`,
    merged && conflicts.length > 0 && "Some files were written meanwhile, and were left out. Merge again.",
    merged && changeCount === 0 && "No file was changed.",
    changeCount > shown && `There are ${changeCount} changes in all.`,
    remaining && "Other changes are left for a later merge.",
    ...notes.map(({ path, note }) => `${shownPath(path)}: ${note}.`),
  ];
  return parts.filter(Boolean).join(" ");
}

export const merge = defineTool({
  name: "merge",
  access: "destroy",
  description:
    "Bring in the file changes of a fork of this workspace, or of its parent, merging by line as git does. While a " +
    "conflict has no resolution, nothing changes.",
  input: z.strictObject({
    from: name.describe("The fork's or the parent's name"),
    paths: z.array(pathField).min(1).optional().describe("Only these files or folders; a later merge brings the rest"),
    dryRun: z.boolean().optional().describe("Only show the changes, their patch and the conflicts"),
    resolutions: z.array(RESOLUTION).optional(),
  }),
  async run({ resolutions, ...options }, { workspace, budget }) {
    const result = await workspace.history.merge({ ...options, resolutions: resolutions?.map(resolutionOf) });
    const { merged, id, changeCount, behind } = result;
    const changes = leading(result.changes.slice(0, CHANGES_SHOWN), budget / 4);
    const conflicts = leading(
      result.conflicts.map((conflict) => bounded(conflict, budget / 2)),
      budget / 2,
    );
    const patch = result.patch && shorten(result.patch, Math.floor(budget / (conflicts.length > 0 ? 4 : 2)));
    const isCut = result.partialPatch || patch !== result.patch;
    const note = [noteOn(result, changes.length), isCut && "The patch is cut; see more with `paths`."]
      .filter(Boolean)
      .join(" ");
    return {
      merged,
      changes,
      changeCount,
      conflicts,
      patch,
      behind,
      undo: id && { exec: id },
      note: note || undefined,
    };
  },
  text: ({ changes, conflicts, patch, undo, note }) =>
    withNote(
      [
        changes.map(changeLine).join("\n"),
        ...conflicts.map(conflictText),
        patch,
        undo && `undo: ${JSON.stringify(undo)}`,
      ]
        .filter(Boolean)
        .join("\n\n"),
      note,
    ),
  logged: ({ from }, output) => ({ from, exec: output?.undo ? output.undo.exec : undefined }),
});
