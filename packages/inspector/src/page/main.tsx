/** Signs in, and then shows the workspace until the cookie stops working. */

import { render } from "preact";
import { type Allowed, hasRight } from "../../../core/src/rights.ts";
import { App } from "./app.tsx";
import { drafts, isUnsaved } from "./files/draft.ts";
import { FilesOnly } from "./files-only.tsx";
import { call, hasCode, refusals } from "./routes.ts";
import { openSession, type Session, SessionContext } from "./session.ts";
import { SignIn, type SignInReason } from "./sign-in.tsx";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/files.css";
import "./styles/timeline.css";
import "./styles/code.css";
import "./styles/review.css";
import "./styles/views.css";

const RETRY_MS = 2000;

/** A grant with paths has no session, since the log is closed to it. */
let entered: { as: string; session?: Session } | undefined;

function leave(reason: SignInReason): void {
  const ended = entered?.session;
  entered = undefined;
  render(<SignIn reason={reason} />, document.body);
  ended?.close();
}

async function signOut(): Promise<void> {
  await call("/sign-out", { method: "POST" });
  drafts.clear();
  leave("signed-out");
}

function enter(allowed: Allowed): void {
  const as = allowed.id ?? "owner";
  if (entered?.as === as) return;
  // What the page holds was read with another grant.
  if (entered) {
    drafts.clear();
    leave("ended");
  }
  if (!hasRight(allowed, "read")) leave("no-read");
  else if (allowed.paths) {
    entered = { as };
    render(<FilesOnly paths={allowed.paths} canWrite={hasRight(allowed, "write")} signOut={signOut} />, document.body);
  } else {
    const session = openSession(allowed);
    const { status } = session.client;
    entered = { as, session };
    status.subscribe(() => entered?.session === session && status.getSnapshot().state === "refused" && leave("ended"));
    render(
      <SessionContext.Provider value={session}>
        <App signOut={signOut} />
      </SessionContext.Provider>,
      document.body,
    );
  }
}

/** Undefined if the workspace refuses it. */
async function answerTo<T>(route: string, init?: RequestInit): Promise<T | undefined> {
  try {
    return await (await call(route, init)).json();
  } catch (error) {
    if (hasCode(error, "UNAUTHORIZED", "FORBIDDEN")) return undefined;
    if (!entered) leave("offline");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return answerTo(route, init);
  }
}

async function signIn(): Promise<void> {
  const code = /^#code=(\w*)/.exec(location.hash)?.[1];
  if (code !== undefined) history.replaceState(null, "", location.pathname);
  const headers = { Authorization: `Bearer ${code}` };
  const traded = code !== undefined && (await answerTo("/sign-in", { method: "POST", headers }));
  // A link from another site arrives without the cookie, which the page's own calls do carry.
  const allowed = await answerTo<Allowed>("/grants/self");
  if (allowed) enter(allowed);
  else leave(traded ? "no-cookies" : code === undefined ? "new" : "bad-code");
}

refusals.addEventListener("refused", ({ detail }: CustomEventInit<string>) => {
  if (entered && detail !== "/sign-in") leave("ended");
});
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft && isUnsaved(draft))) event.preventDefault();
});
addEventListener("hashchange", () => location.hash.startsWith("#code=") && void signIn());
void signIn();
