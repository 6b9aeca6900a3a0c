/** `snapshot`, `diff` and `undo`. */
import * as z from "zod";
import { errorCode } from "../../../core/src/errors.ts";
import type { DiffChange, RevertResult, Work } from "../../../workspace/src/index.ts";
import { fitting, leading, wholeAt, withNote } from "../bounds.ts";
import { defineTool, pathField, shownPath, ToolError, type ToolWorkspace } from "../tool.ts";

const CHANGES_PER_PAGE = 100;

const name = z.string().min(1).max(256);
const exec = name.optional().describe("The id of a command, a write, an edit or a patch, from its result's `undo`");
const label = name.optional().describe("All the work under this label");

function checkOneOf(given: Record<string, string | undefined>): void {
  const fields = Object.keys(given).filter((field) => given[field] !== undefined);
  if (fields.length > 1) throw new ToolError("EINVAL", `give only one of ${fields.join(" and ")}`);
}

function workOf(exec: string | undefined, label: string | undefined): Work | undefined {
  if (exec !== undefined) return { exec };
  return label === undefined ? undefined : { label };
}

async function latestWork({ history }: ToolWorkspace): Promise<Work> {
  // One commit may be filed under both a label and an id. The id is the narrower.
  const [latest, other] = await history.checkpoints({ limit: 2 }).catch((error: unknown) => {
    if (errorCode(error) !== "FORBIDDEN") throw error;
    throw new ToolError("FORBIDDEN", "a grant with paths must name what to compare, by `exec`, `label` or `from`");
  });
  if (!latest) throw new ToolError("ENOENT", "no change is on record; to compare with a snapshot, give `from`");
  return "label" in latest.work && other?.after === latest.after ? other.work : latest.work;
}

export const changeLine = ({ type, path, from }: DiffChange): string =>
  `${type} ${from === undefined ? "" : `${shownPath(from)} -> `}${shownPath(path)}`;

export const snapshot = defineTool({
  name: "snapshot",
  access: "write",
  description: "Keep the present state of all files under a name, for diff and undo. It copies nothing.",
  input: z.strictObject({ name }),
  run: ({ name }, { workspace }) => workspace.history.snapshot(name),
  logged: ({ name }) => ({ name }),
});

export const diff = defineTool({
  name: "diff",
  access: "read",
  description:
    "Show what changed, as a list and a patch: in one command, write or edit (`exec`), under a `label`, or since a " +
    "snapshot (`from`). With none of them, the latest change.",
  input: z.strictObject({
    exec,
    label,
    own: z.boolean().optional().describe("Leave out what others wrote meanwhile; not with `from`"),
    from: name.optional().describe("A snapshot's name, or before:ID for all since a command"),
    to: name.optional().describe("Another snapshot, with `from`; now by default"),
    path: pathField.optional(),
    patch: z.boolean().default(true).describe("false gives only the list"),
    gitignore: z.boolean().default(true).describe("Leave out .git and what .gitignore names"),
    exclude: z.array(z.string().min(1)).default(["node_modules"]).describe("Globs to leave out"),
    cursor: z.string().optional().describe("From the previous result, with the other fields unchanged"),
    offset: z.int().min(0).default(0).describe("Where to go on in a patch that was cut"),
  }),
  async run({ exec, label, offset, ...options }, { workspace, budget }) {
    checkOneOf({ exec, label, from: options.from });
    if (options.to !== undefined && options.from === undefined) throw new ToolError("EINVAL", "`to` needs `from`");
    const work = options.from === undefined ? (workOf(exec, label) ?? (await latestWork(workspace))) : undefined;
    let whole = "";
    const page = await fitting(CHANGES_PER_PAGE, budget / 3, async (limit) => {
      const { patch = "", changes, cursor } = await workspace.history.diff({ ...options, ...work, limit });
      whole = patch;
      return { changes, cursor };
    });
    const end = wholeAt(whole, offset + Math.floor(Math.max(budget / 2, budget - JSON.stringify(page).length)));
    // A caller keeps its other fields, so the next page must name its offset too.
    const nextPage = page.cursor && { cursor: page.cursor, offset: 0 };
    const next = end < whole.length ? { cursor: options.cursor, offset: end } : nextPage;
    let note = next ? `For the rest, call again with ${JSON.stringify({ ...work, ...next })}.` : undefined;
    if (!next && page.changes.length === 0) note = "No changes, outside what `gitignore` and `exclude` leave out.";
    const changes = offset === 0 ? page.changes : [];
    return { changes, patch: whole.slice(offset, end), next: next ? { ...work, ...next } : undefined, note };
  },
  text: ({ changes, patch, note }) =>
    withNote([changes.map(changeLine).join("\n"), patch].filter(Boolean).join("\n\n"), note),
});

function noteOn({ changeCount, conflicts, moreConflicts, dryRun }: RevertResult): string | undefined {
  const count = `${conflicts.length}${moreConflicts ? " or more" : ""}`;
  const notes = [
    dryRun && "This was a dry run, and changed nothing.",
    changeCount === 0 && `Nothing ${dryRun ? "would be" : "was"} taken back.`,
    conflicts.length > 0 && `${count} paths had changed since, and were left as they are.`,
  ];
  return notes.filter(Boolean).join(" ") || undefined;
}

export const undo = defineTool({
  name: "undo",
  access: "destroy",
  description:
    "Take back the file changes of one command, write or edit (`exec`), or of a `label`; with no input, your latest. " +
    "Files that have changed since are left alone and reported, so undo the later change first, or give `merge`. `snapshot` puts " +
    "every file back as it was then. Memory is not affected.",
  input: z.strictObject({
    exec,
    label,
    snapshot: name.optional().describe("The name of a snapshot to go back to"),
    paths: z.array(pathField).min(1).optional().describe("Only these files or folders; just one with `snapshot`"),
    dryRun: z.boolean().optional().describe("Only list what would change"),
    merge: z.boolean().optional().describe("In a file that has changed since, take back just this work's lines"),
    ifRev: z
      .int()
      .min(0)
      .optional()
      .describe("With `snapshot`: refuse if files changed since the dry run with this `rev`"),
  }),
  async run({ exec, label, snapshot, paths, dryRun, merge, ifRev }, { workspace: { history }, budget }) {
    checkOneOf({ exec, label, snapshot });
    if (snapshot === undefined && ifRev !== undefined) throw new ToolError("EINVAL", "`ifRev` needs `snapshot`");
    if (snapshot !== undefined && merge) throw new ToolError("EINVAL", "`merge` cannot go with `snapshot`");
    if (snapshot !== undefined && paths && paths.length > 1) {
      throw new ToolError("EINVAL", "with `snapshot`, `paths` takes one path; call again for each other one");
    }
    const whole = await (snapshot === undefined
      ? history.undo({ ...(workOf(exec, label) ?? { own: true }), paths, dryRun, merge })
      : history.restore(snapshot, { path: paths?.[0], dryRun, ifRev }));
    const { id, ...result } = whole;
    const changes = leading(result.changes.slice(0, CHANGES_PER_PAGE), budget / 2);
    const conflicts = leading(result.conflicts, budget / 2);
    return { ...result, changes, conflicts, undo: dryRun ? undefined : { exec: id }, note: noteOn(whole) };
  },
  logged: (_, output) => ({ exec: output?.undo?.exec }),
});
