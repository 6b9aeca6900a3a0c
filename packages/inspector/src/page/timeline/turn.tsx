import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { reviewHash } from "../ui/paths.tsx";
import { hasChanged, type Turn, undoneOfTurn } from "./steps.ts";
import { UndoButton } from "./undo-button.tsx";

/** The rows of one label, under a header that reviews or undoes them together. */
export function TurnGroup({
  label,
  steps,
  live,
  children,
}: Turn & { live: boolean; children: ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(true);
  const actors = new Set(steps.flatMap(({ event, running }) => (event ?? running)?.actor ?? []));
  return (
    <section class="turn" aria-label={`Turn ${printable(label)}`}>
      <header>
        <button type="button" class="summary" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <span class="words">
            <b>{printable(label)}</b>{" "}
            <span class="facts">{printable([plural(steps.length, "step"), ...actors].join(" · "))}</span>
          </span>
        </button>
        {steps.some(hasChanged) && (
          <>
            <a class="button" href={reviewHash("turn", label)}>
              Review
            </a>
            <UndoButton work={{ label }} summary={label} live={live} undone={undoneOfTurn(steps, label)} />
          </>
        )}
      </header>
      {open && children}
    </section>
  );
}
