/** The review of a fork, or of the parent: what a merge would bring, which of that to accept, and its conflicts. */
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { ChangedFiles } from "../history/changed-files.tsx";
import { FIRST_CHANGES } from "../history/changes.ts";
import { useIsLive } from "../session.ts";
import { plural, printable, shortPath } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { ConflictCard } from "./conflict.tsx";
import { ReviewFrame } from "./frame.tsx";
import { type MergeResult, previewFork, toggled, unitOf, unitsOf, withFolders } from "./merge.ts";
import { type Decisions, MergeDialog, type Outcome } from "./merge-dialog.tsx";
import { identityOf, isSettled } from "./settling.ts";

const CONFLICTS_PER_STEP = 50;
const UNDECIDED: Decisions = { leftOut: new Set(), choices: new Map(), further: [] };

function resultText({ changeCount, conflicts, behind }: MergeResult): string {
  const overtaken = conflicts.map(({ path }) => shortPath(path)).join(", ");
  return [
    changeCount > 0 ? `Merged ${plural(changeCount, "change")}.` : "Merged, and no file changed.",
    overtaken && `These were written meanwhile, and left as they are: ${overtaken}.`,
    behind && `${plural(behind.length, "mount")} did not answer, and may hold writes that are not in it.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function ForkReview({ name }: { name: string }): JSX.Element {
  const live = useIsLive();
  const [asked, ask] = useState({ most: FIRST_CHANGES });
  const { value, error } = useLoaded(async () => ({ asked, preview: await previewFork(name, asked.most) }), asked);
  const [decisions, decide] = useState(UNDECIDED);
  const [notice, setNotice] = useState<{ text: string; isGood?: boolean }>();
  const [isAsking, setAsking] = useState(false);
  const [limit, setLimit] = useState(CONFLICTS_PER_STEP);
  const preview = value?.preview;
  const { choices, further } = decisions;
  const conflicts = [...further, ...(preview?.conflicts ?? [])];
  const units = useMemo(() => (preview ? unitsOf({ ...preview, conflicts }) : []), [preview, further]);
  // A refresh keeps what was left out, as far as that is still there.
  const leftOut = useMemo(
    () => new Set(units.filter((unit) => decisions.leftOut.has(unit))),
    [units, decisions.leftOut],
  );
  const barred = useMemo(() => withFolders(leftOut), [leftOut]);
  const accepted = units.filter((unit) => !barred.has(unit)).length;
  const open = conflicts.filter(
    (one) => !barred.has(unitOf(one.path)) && !isSettled(one, choices.get(identityOf(one))),
  ).length;
  const canMerge = live && value?.asked === asked && accepted > 0 && open === 0;

  function refresh(kept: Decisions, text?: string, isGood?: boolean): void {
    decide({ ...kept, further: [] });
    setNotice(text === undefined ? undefined : { text, isGood });
    ask({ ...asked });
  }

  function onOutcome(outcome: Outcome): void {
    setAsking(false);
    if ("outdated" in outcome) {
      const redo = outcome.redo?.map(identityOf) ?? [];
      const holding = [...choices].filter(([identity]) => !redo.includes(identity));
      const who = outcome.outdated === "theirs" ? `“${printable(name)}”` : "this workspace";
      refresh(
        { ...decisions, choices: new Map(holding) },
        `Nothing was merged, since ${who} changed while you read. This is how it is now.`,
      );
    } else if (outcome.result.merged) refresh(UNDECIDED, resultText(outcome.result), true);
    else {
      decide({ ...decisions, further: [...outcome.result.conflicts, ...further] });
      setNotice({ text: "Nothing was merged, since more conflicts came up. Settle them too." });
    }
  }

  const acceptBox = ({ path }: { path: string }): JSX.Element => (
    <label class="choice">
      <input
        type="checkbox"
        aria-label={`Accept ${shortPath(unitOf(path))}`}
        aria-keyshortcuts="x"
        checked={!barred.has(unitOf(path))}
        onChange={(event) =>
          decide({ ...decisions, leftOut: toggled(leftOut, units, unitOf(path), event.currentTarget.checked) })
        }
      />
      Accept{unitOf(path) !== path && " its whole folder"}
    </label>
  );
  const actions = (
    <>
      {open > 0 && <span class="tag warn">{plural(open, "conflict")} to settle</span>}
      {units.length > 1 && (
        <button
          type="button"
          aria-keyshortcuts="a"
          onClick={() => decide({ ...decisions, leftOut: new Set(leftOut.size > 0 ? [] : units) })}
        >
          {leftOut.size > 0 ? "Accept all" : "Accept none"}
        </button>
      )}
      <button type="button" onClick={() => refresh(decisions)}>
        Refresh
      </button>
      <button
        type="button"
        class="primary"
        aria-keyshortcuts="m"
        aria-disabled={!canMerge}
        onClick={() => setAsking(canMerge)}
      >
        {leftOut.size > 0 ? `Merge ${accepted} of ${units.length}` : "Merge"}
      </button>
    </>
  );
  const banner = notice && (
    <p class={notice.isGood ? "banner good" : "banner"} role="alert">
      {notice.text}
    </p>
  );

  return (
    <ReviewFrame
      kind="Merge from"
      name={name}
      actions={actions}
      banner={banner}
      keys="x accepts one or leaves it out, m merges"
    >
      {!preview && <Pending error={error} />}
      {preview && units.length === 0 && (
        <Empty icon="check" title="Nothing to merge">
          This workspace has all that “{printable(name)}” has changed.
        </Empty>
      )}
      {preview &&
        conflicts.slice(0, limit).map((conflict) => {
          const identity = identityOf(conflict);
          return (
            <ConflictCard
              key={`${preview.rev} ${preview.fromRev} ${identity}`}
              source={preview.source}
              conflict={conflict}
              choice={choices.get(identity)}
              onChoose={(choice) => decide((now) => ({ ...now, choices: new Map(now.choices).set(identity, choice) }))}
            >
              {acceptBox(conflict)}
            </ConflictCard>
          );
        })}
      {conflicts.length > limit && (
        <button type="button" class="stop" onClick={() => setLimit(limit + CONFLICTS_PER_STEP)}>
          Show more conflicts
        </button>
      )}
      {preview && preview.changeCount > 0 && (
        <ChangedFiles
          heading="Changes"
          plain
          set={preview.set}
          readPatch={preview.readPatch}
          controls={acceptBox}
          onMore={() => ask({ most: asked.most * 4 })}
        />
      )}
      {preview && isAsking && (
        <MergeDialog
          preview={preview}
          decisions={{ ...decisions, leftOut }}
          onOutcome={onOutcome}
          onClose={() => setAsking(false)}
        />
      )}
    </ReviewFrame>
  );
}
