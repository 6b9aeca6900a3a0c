import type { ComponentChildren, JSX } from "preact";
import { printable } from "../text.ts";

interface Props {
  kind: string;
  name: string;
  /** They stay in view while the files scroll. */
  actions: ComponentChildren;
  banner?: ComponentChildren;
  /** What this review adds to the keys. */
  keys: string;
  children: ComponentChildren;
}

export function ReviewFrame({ kind, name, actions, banner, keys, children }: Props): JSX.Element {
  return (
    <section class="review" aria-label={`${kind} ${printable(name)}`}>
      <header class="toolbar">
        <h2>
          <a href="#review">Review</a> <span class="muted">/ {kind}</span> {printable(name)}
        </h2>
        {actions}
      </header>
      {banner}
      <div class="scroller sheet">
        {children}
        <p class="muted keys">Keys: j and k go from file to file, Enter folds one, {keys}, v sets them side by side.</p>
      </div>
    </section>
  );
}
