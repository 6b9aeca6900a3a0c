import * as z from "zod";
import { WorkspaceError } from "./errors.ts";
import { checkOptions } from "./options.ts";

const MAX_MARK_LENGTH = 256;

/** The part of an `Origin` that a caller sets, with `as()`: who is working, and on what. */
export interface Marks {
  actor?: string;
  /** Groups work, such as one turn of an agent. */
  label?: string;
}

/** What `as()` takes. */
export interface ViewOptions extends Marks {
  /** A grant's token. The view can then do only what the grant allows. */
  grant?: string;
}

const PROBLEM = `must be a string of 1 to ${MAX_MARK_LENGTH} characters`;
export const markSchema = z.string(PROBLEM).min(1, PROBLEM).max(MAX_MARK_LENGTH, PROBLEM).optional();
const MARKS = z.strictObject({ actor: markSchema, label: markSchema });

/** Leaves out the fields that are undefined, so that spreading the result over another origin clears nothing. */
export function checkOrigin(given: Marks | undefined, call = "as"): Marks {
  const { actor, label } = checkOptions(call, MARKS, given);
  return { ...(actor !== undefined && { actor }), ...(label !== undefined && { label }) };
}

const VIEW = MARKS.extend({ grant: z.string().optional() });

export function checkView(given: ViewOptions | undefined): { marks: Marks; token: string | undefined } {
  const { grant: token, ...marks } = checkOptions("as", VIEW, given);
  // A token that turned out undefined must not give the owner's view.
  if (token === undefined && given && "grant" in given)
    throw new WorkspaceError("EINVAL", "as: grant: must be a token");
  return { marks: checkOrigin(marks), token };
}
