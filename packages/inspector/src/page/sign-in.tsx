import type { JSX } from "preact";
import { workspaceName } from "./routes.ts";
import { commandText, printable } from "./text.ts";
import { Icon } from "./ui/icon.tsx";

const HEADINGS = {
  new: "Sign in to this workspace",
  "bad-code": "That link has been used, or has expired",
  "no-cookies": "Allow cookies for this site, then sign in again",
  "no-read": "That link's grant cannot read this workspace",
  ended: "Your sign-in has ended",
  "signed-out": "You have signed out",
  offline: "The server cannot be reached",
};

export type SignInReason = keyof typeof HEADINGS;

export function SignIn({ reason }: { reason: SignInReason }): JSX.Element {
  return (
    <main class="sign-in">
      <span class="logo">
        <Icon name="logo" />
      </span>
      <h1>{HEADINGS[reason]}</h1>
      {reason === "offline" ? (
        <p>This page keeps trying.</p>
      ) : (
        <>
          <p>Run this in a terminal, and follow the link that it prints.</p>
          <pre>{printable(commandText(["dws", "open", "-w", workspaceName, "--url", location.origin]))}</pre>
          <p>A link works once, within five minutes.</p>
        </>
      )}
    </main>
  );
}
