/** What a signed-in page shares among its views. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Allowed, hasRight, type Right } from "../../../core/src/rights.ts";
import { type BuiltInProjections, createClient, type LiveClient } from "../client/live.ts";
import { Listings } from "./files/listings.ts";
import { workspaceUrl } from "./routes.ts";
import { useStore } from "./ui/hooks.ts";

/** Every event of the window is a row in the document. */
export const WINDOW_EVENTS = 600;

export interface Session {
  client: LiveClient;
  listings: Listings;
  allowed: Allowed;
}

export function openSession(allowed: Allowed): Session {
  const client = createClient({ url: workspaceUrl, capacity: WINDOW_EVENTS, headers: { "X-Actor": "inspector" } });
  const listings = new Listings();
  client.onEvents((events, skipped) => listings.hear(events, skipped));
  client.status.subscribe(() => {
    if (listings.error && client.status.getSnapshot().state === "live") listings.refresh();
  });
  listings.refresh();
  return { client, listings, allowed };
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
