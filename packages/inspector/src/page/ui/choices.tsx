import type { JSX } from "preact";
import { printable } from "../text.ts";

export type Item = [href: string, name: string, detail: string];

/** Links to choose from, which `j` and `k` step through. */
export function Choices({ items }: { items: Item[] }): JSX.Element {
  return (
    <ul class="choices">
      {items.map(([href, name, detail]) => (
        <li key={href}>
          <a class="stop" href={href}>
            <b>{printable(name)}</b> <span class="muted">{printable(detail)}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
