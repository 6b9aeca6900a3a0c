/** Signs in, and then shows the workspace until the cookie stops working. */
import { render } from "preact";
import { App } from "./app.tsx";
import { call, hasCode, refusals } from "./routes.ts";
import { openSession, type Session, SessionContext } from "./session.ts";
import { SignIn, type SignInReason } from "./sign-in.tsx";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/files.css";
import "./styles/timeline.css";
import "./styles/views.css";

const RETRY_MS = 2000;

let session: Session | undefined;

function leave(reason: SignInReason): void {
  const ended = session;
  session = undefined;
  render(<SignIn reason={reason} />, document.body);
  ended?.client.close();
}

function enter(): void {
  if (session) return;
  const opened = openSession();
  session = opened;
  opened.client.status.subscribe(() => opened.client.status.getSnapshot().state === "refused" && leave("ended"));
  const signOut = (): Promise<void> => call("/sign-out", { method: "POST" }).then(() => leave("signed-out"));
  render(
    <SessionContext.Provider value={opened}>
      <App signOut={signOut} />
    </SessionContext.Provider>,
    document.body,
  );
}

async function isAccepted(route: string, init?: RequestInit): Promise<boolean> {
  try {
    await (await call(route, init)).arrayBuffer();
    return true;
  } catch (error) {
    if (hasCode(error, "UNAUTHORIZED", "FORBIDDEN")) return false;
    if (!session) leave("offline");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return isAccepted(route, init);
  }
}

async function signIn(): Promise<void> {
  const code = /^#code=(\w*)/.exec(location.hash)?.[1];
  if (code !== undefined) history.replaceState(null, "", location.pathname);
  const headers = { Authorization: `Bearer ${code}` };
  const traded = code !== undefined && (await isAccepted("/sign-in", { method: "POST", headers }));
  // A link from another site arrives without the cookie, which the page's own calls do carry.
  if (await isAccepted("/status")) enter();
  else leave(traded ? "no-cookies" : code === undefined ? "new" : "bad-code");
}

refusals.addEventListener("refused", ({ detail }: CustomEventInit<string>) => {
  if (session && detail !== "/sign-in") leave("ended");
});
addEventListener("hashchange", () => location.hash.startsWith("#code=") && void signIn());
void signIn();
