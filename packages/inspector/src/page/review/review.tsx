/** What there is to review, and the review of one turn. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Work } from "../history/changes.ts";
import { Diff } from "../history/diff.tsx";
import { decodePath } from "../path-encoding.ts";
import { get } from "../routes.ts";
import { useCan, useEventCount, useIsLive, useSession } from "../session.ts";
import { formatTime } from "../text.ts";
import { stepsOf, undoneOfTurn } from "../timeline/steps.ts";
import { UndoButton } from "../timeline/undo-button.tsx";
import { Choices, type Item } from "../ui/choices.tsx";
import { useHash } from "../ui/hash.ts";
import { useLoaded, usePolls, useStore } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import { reviewHash } from "../ui/paths.tsx";
import { ForkReview } from "./fork.tsx";
import { ReviewFrame } from "./frame.tsx";

function TurnReview({ label }: { label: string }): JSX.Element {
  const undone = undoneOfTurn(stepsOf(useStore(useSession().client.events).events, []), label);
  const actions = <UndoButton work={{ label }} summary={label} live={useIsLive()} undone={undone} />;
  return (
    <ReviewFrame kind="Turn" name={label} actions={actions} keys="u takes one back">
      <Diff heading="Changes" query={{ label }} summary={label} undone={undone} />
    </ReviewFrame>
  );
}

function Turns(): JSX.Element {
  const version = useEventCount(({ kind, label }) => kind === "commit" && label !== undefined);
  const { value, error } = useLoaded(
    () => get<{ checkpoints: { work: Work; time: number }[] }>("/checkpoints"),
    version,
  );
  if (!value) return <Pending error={error} />;
  const turns = value.checkpoints.flatMap(({ work, time }) => ("label" in work ? [{ ...work, time }] : []));
  if (turns.length === 0) {
    return (
      <p class="muted">
        None yet. A turn is all the work under one label, as in <code>{`workspace.as({ label: "turn-1" })`}</code>.
      </p>
    );
  }
  return <Choices items={turns.map(({ label, time }) => [reviewHash("turn", label), label, formatTime(time)])} />;
}

interface ForkList {
  parent?: string;
  forks: { name: string; time: number }[];
  next?: string;
}

function Forks(): JSX.Element {
  const [after, setAfter] = useState<string>();
  const isShown = useHash() === "#review";
  const { value, error } = useLoaded(
    () => get<ForkList>("/forks", { after }),
    `${usePolls(isShown)} ${isShown} ${after}`,
  );
  if (!value) return <Pending error={error} />;
  const { parent, forks, next } = value;
  const items = forks.map(({ name, time }): Item => [reviewHash("fork", name), name, `forked ${formatTime(time)}`]);
  if (parent !== undefined) items.unshift([reviewHash("fork", parent), parent, "the parent of this workspace"]);
  return (
    <>
      {items.length > 0 ? (
        <Choices items={items} />
      ) : (
        <p class="muted">
          None yet. Make one with <code>dws fork NAME</code>.
        </p>
      )}
      {(next ?? after) !== undefined && (
        <button type="button" onClick={() => setAfter(next)}>
          {next === undefined ? "Back to the first forks" : "The next forks"}
        </button>
      )}
    </>
  );
}

export function Review({ place }: { place: string }): JSX.Element {
  const [, kind, encoded = ""] = /^(\w+)\/(.+)$/.exec(place) ?? [];
  const name = decodePath(encoded);
  const canMerge = useCan("merge");
  if (kind === "turn") return <TurnReview key={place} label={name} />;
  if (kind === "fork") return <ForkReview key={place} name={name} />;
  return (
    <section class="scroller sheet" aria-label="Review">
      {canMerge && [<h2 key="title">Forks</h2>, <Forks key="list" />]}
      <h2>Turns</h2>
      <Turns />
    </section>
  );
}
