/** What stands in the place of content that is missing. */
import type { ComponentChildren, JSX } from "preact";
import { isPassing, messageOf } from "../routes.ts";
import { printable } from "../text.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h3>{props.title}</h3>
      <p>{props.children}</p>
    </div>
  );
}

export function Failure({ error }: { error: unknown }): JSX.Element {
  return (
    <p class="failure" role="alert">
      {printable(messageOf(error))}
    </p>
  );
}

/** For a value that has not arrived. */
export function Pending({ error }: { error?: unknown }): JSX.Element {
  if (isPassing(error)) return <p class="note">{printable(messageOf(error))} Trying again…</p>;
  return error ? <Failure error={error} /> : <p class="note loading">Loading…</p>;
}
