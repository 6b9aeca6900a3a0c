import type { ComponentChildren, JSX } from "preact";
import { formatTime, printable } from "../text.ts";
import { Icon } from "./icon.tsx";

interface Props {
  icon: JSX.Element;
  tone?: "good" | "bad" | "warn" | "accent" | "running";
  title: ComponentChildren;
  facts: (string | false | undefined)[];
  time: number;
  seq?: number;
  actions?: ComponentChildren;
  open?: boolean;
  /** With it the row opens, to show its children. */
  onToggle?(open: boolean): void;
  children?: ComponentChildren;
}

/** One entry of a list that is ordered by time. */
export function Row({ icon, tone, title, facts, time, seq, actions, open, onToggle, children }: Props): JSX.Element {
  const summary = (
    <>
      <span class="mark">{icon}</span>
      <span class="words">
        <span class="title">{title}</span> <span class="facts">{printable(facts.filter(Boolean).join(" · "))}</span>
      </span>
    </>
  );
  return (
    <article class={`event ${tone ?? ""}`} data-seq={seq}>
      <header>
        {onToggle ? (
          <button type="button" class="summary" aria-expanded={open} onClick={() => onToggle(!open)}>
            <Icon name="chevron" />
            {summary}
          </button>
        ) : (
          <div class="summary">{summary}</div>
        )}
        {actions}
        <time dateTime={new Date(time).toISOString()}>{formatTime(time)}</time>
      </header>
      {open && <div class="details">{children}</div>}
    </article>
  );
}
