import * as z from "zod";
import { checkOptions } from "./options.ts";

const MAX_MARK_LENGTH = 256;

/** Who is working, and on what. Each commit and command carries both in the event log. */
export interface Marks {
  actor?: string;
  /** Groups work, such as one turn of an agent. */
  label?: string;
}

const PROBLEM = `must be a string of 1 to ${MAX_MARK_LENGTH} characters`;
const mark = z.string(PROBLEM).min(1, PROBLEM).max(MAX_MARK_LENGTH, PROBLEM).optional();
const MARKS = z.strictObject({ actor: mark, label: mark });

/** The marks that are set, so that spreading the result over other marks clears none. */
export function checkOrigin(given: Marks | undefined, call = "as"): Marks {
  const { actor, label } = checkOptions(call, MARKS, given);
  return { ...(actor !== undefined && { actor }), ...(label !== undefined && { label }) };
}
