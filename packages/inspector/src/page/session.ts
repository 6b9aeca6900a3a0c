/** What a signed-in page shares among its views. */

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { type Allowed, hasRight, type Right } from "../../../core/src/rights.ts";
import { openClient } from "../client/client.ts";
import type { BuiltInProjections, LiveClient, LiveEvent } from "../client/live.ts";
import { Listings } from "./files/listings.ts";
import { workspaceUrl } from "./routes.ts";
import { FOLD_COMMITS } from "./timeline/folding.ts";
import { useStore } from "./ui/hooks.ts";
import { OpenConflicts } from "./views/open-conflicts.ts";

/** About how many rows the timeline holds. */
const WINDOW_ROWS = 600;

export interface Session {
  client: LiveClient;
  listings: Listings;
  conflicts: OpenConflicts;
  allowed: Allowed;
  close(): void;
}

export function openSession(allowed: Allowed): Session {
  const options = { url: workspaceUrl, capacity: WINDOW_ROWS, headers: { "X-Actor": "inspector" } };
  const client = openClient(options, FOLD_COMMITS);
  const [listings, conflicts] = [new Listings(), new OpenConflicts()];
  const followers = [listings, conflicts];
  for (const follower of followers) client.onEvents((events, skipped) => follower.hear(events, skipped));
  listings.refresher.request();
  function close(): void {
    client.close();
    for (const { refresher } of followers) refresher.stop();
  }
  return { client, listings, conflicts, allowed, close };
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a view was drawn outside a session");
  return session;
}

export function useProjection<Name extends keyof BuiltInProjections>(name: Name): BuiltInProjections[Name] | undefined {
  return useStore(useSession().client.projection(name))?.value;
}

/** A control that the sign-in's grant could not use is not shown. */
export const useCan = (right: Right): boolean => hasRight(useSession().allowed, right);

export function useIsLive(): boolean {
  return useStore(useSession().client.status).state === "live";
}

/** Changes with every event, and when the connection comes back. */
export function useVersion(): string {
  const { state, seq } = useStore(useSession().client.status);
  return `${state} ${seq}`;
}

/** Grows whenever an event that matters is pushed, or may have been missed. */
export function useEventCount(matters: (event: LiveEvent) => boolean): number {
  const { client } = useSession();
  const [count, setCount] = useState(0);
  const test = useRef(matters);
  test.current = matters;
  useEffect(
    () => client.onEvents((events, skipped) => (skipped || events.some(test.current)) && setCount((n) => n + 1)),
    [client],
  );
  return count;
}
