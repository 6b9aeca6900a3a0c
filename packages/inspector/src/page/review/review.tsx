/** What there is to review, and the review of one turn. */
import type { JSX } from "preact";
import type { Work } from "../history/changes.ts";
import { Diff } from "../history/diff.tsx";
import { decodePath } from "../path-encoding.ts";
import { get } from "../routes.ts";
import { useEventCount, useIsLive, useSession } from "../session.ts";
import { formatTime, printable } from "../text.ts";
import { stepsOf, undoneOfTurn } from "../timeline/steps.ts";
import { UndoButton } from "../timeline/undo-button.tsx";
import { useLoaded, useStore } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import { reviewHash } from "../ui/paths.tsx";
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
  return (
    <ul class="choices">
      {turns.map(({ label, time }) => (
        <li key={label}>
          <a class="stop" href={reviewHash("turn", label)}>
            <b>{printable(label)}</b> <span class="muted">{formatTime(time)}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}

export function Review({ place }: { place: string }): JSX.Element {
  const [, kind, encoded = ""] = /^(\w+)\/(.+)$/.exec(place) ?? [];
  const name = decodePath(encoded);
  if (kind === "turn") return <TurnReview key={place} label={name} />;
  return (
    <section class="scroller sheet" aria-label="Review">
      <h2>Turns</h2>
      <Turns />
    </section>
  );
}
