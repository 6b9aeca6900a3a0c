import * as z from "zod";
import { checkOptions } from "./options.ts";

const MAX_MARK_LENGTH = 256;

/** The part of an `Origin` that a caller sets, with `as()`: who is working, and on what. */
export interface Marks {
  actor?: string;
  /** Groups work, such as one turn of an agent. */
  label?: string;
}

const PROBLEM = `must be a string of 1 to ${MAX_MARK_LENGTH} characters`;
const mark = z.string(PROBLEM).min(1, PROBLEM).max(MAX_MARK_LENGTH, PROBLEM).optional();
const MARKS = z.strictObject({ actor: mark, label: mark });

/** Leaves out the fields that are undefined, so that spreading the result over another origin clears nothing. */
export function checkOrigin(given: Marks | undefined, call = "as"): Marks {
  const { actor, label } = checkOptions(call, MARKS, given);
  return { ...(actor !== undefined && { actor }), ...(label !== undefined && { label }) };
}
