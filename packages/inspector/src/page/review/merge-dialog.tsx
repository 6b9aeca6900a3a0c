/** Asks, and then merges exactly what was reviewed, or nothing. */
import type { JSX } from "preact";
import { hasCode, send } from "../routes.ts";
import { formatCount, plural, printable, shortPath } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { acceptedPaths, dryRun, type ForkPreview, type MergeConflict, type MergeResult, unitOf } from "./merge.ts";
import { type Choice, identityOf, resolutionOf } from "./settling.ts";

const MAX_PATHS = 1000;
const NAMED_PATHS = 8;

export interface Decisions {
  leftOut: Set<string>;
  /** By the conflict's identity. */
  choices: Map<string, Choice>;
  /** Conflicts that came up only once others were settled. */
  further: MergeConflict[];
}

/** `outdated` says which side has moved on. `redo` has the conflicts whose choice no longer holds. */
export type Outcome = { result: MergeResult } | { outdated: "theirs" | "ours"; redo?: MergeConflict[] };

async function merge(preview: ForkPreview, { leftOut, choices, further }: Decisions): Promise<Outcome> {
  const request = {
    ...preview.source,
    paths: acceptedPaths({ ...preview, conflicts: [...preview.conflicts, ...further] }, leftOut),
  };
  if ((request.paths?.length ?? 0) > MAX_PATHS) {
    throw new Error(
      `A merge of some of the files can name ${formatCount(MAX_PATHS)} files or folders. Accept fewer, and merge the rest next.`,
    );
  }
  let outdated: "theirs" | "ours" = "theirs";
  try {
    // This workspace may have moved on. That matters only where it has changed a conflict.
    const now = await dryRun(request);
    outdated = "ours";
    const dragged = [...now.changes, ...now.conflicts].find(({ path }) => leftOut.has(unitOf(path)));
    if (dragged)
      throw new Error(`What you accepted would also bring ${shortPath(dragged.path)}. Accept that too, or neither.`);
    const resolutions = [];
    for (const conflict of [...now.conflicts, ...further.filter(({ path }) => !leftOut.has(unitOf(path)))]) {
      const choice = choices.get(identityOf(conflict));
      const resolution = choice && (await resolutionOf(preview.source, conflict, choice));
      if (!resolution) return { outdated, redo: [conflict] };
      resolutions.push(resolution);
    }
    // A resolution replaces our version, so that must be the one that was just read.
    const ifRev = resolutions.length > 0 ? now.rev : undefined;
    return { result: await send("POST", "/merge", { ...request, resolutions, ifRev }) };
  } catch (error) {
    if (hasCode(error, "ESTALE")) return { outdated };
    throw error;
  }
}

interface Props {
  preview: ForkPreview;
  decisions: Decisions;
  onOutcome(outcome: Outcome): void;
  onClose(): void;
}

export function MergeDialog({ preview, decisions, onOutcome, onClose }: Props): JSX.Element {
  const { source, set, notes = [] } = preview;
  const leftOut = [...decisions.leftOut];
  const run = async (): Promise<void> => onOutcome(await merge(preview, decisions));
  const title = `Merge ${leftOut.length > 0 ? "part of " : ""}“${printable(source.from)}” into this workspace?`;
  return (
    <Dialog title={title} action={{ label: "Merge", run }} onClose={onClose}>
      {leftOut.length > 0 && (
        <>
          <p>{plural(leftOut.length, "path")} will be left out, for a later merge:</p>
          <ul class="changes">
            {leftOut.slice(0, NAMED_PATHS).map((path) => (
              <li key={path} class="path">
                {shortPath(path)}
              </li>
            ))}
            {leftOut.length > NAMED_PATHS && (
              <li class="muted">and {formatCount(leftOut.length - NAMED_PATHS)} more</li>
            )}
          </ul>
        </>
      )}
      {set.main.isCut && (
        <p class="banner">
          There are more files than were listed, and those will {leftOut.length > 0 ? "be left out" : "be merged"} too.
        </p>
      )}
      {notes.map(({ path, note }) => (
        <p key={path}>
          <code>{shortPath(path)}</code>: {printable(note)}.
        </p>
      ))}
      <p class="muted">A merge can be undone from the timeline.</p>
    </Dialog>
  );
}
