import { WorkspaceError } from "./errors.ts";

const MAX_MARK_LENGTH = 256;

/** Who is working, and on what. Each commit and command carries both in the event log. */
export interface Marks {
  actor?: string;
  /** Groups work, such as one turn of an agent. */
  label?: string;
}

/** The marks that are set, and nothing else that the caller passed. */
export function checkOrigin(given: Marks): Marks {
  const marks: Marks = {};
  for (const key of ["actor", "label"] as const) {
    const value = given?.[key];
    if (value === undefined) continue;
    if (typeof value !== "string" || value === "" || value.length > MAX_MARK_LENGTH) {
      throw new WorkspaceError("EINVAL", `${key} must be a string of 1 to ${MAX_MARK_LENGTH} characters`);
    }
    marks[key] = value;
  }
  return marks;
}
