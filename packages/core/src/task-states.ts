/** A task in one of these states is over. Memory stores tasks, and a built-in projection follows their events. */
// A SQL index on tasks names these states, so changing them needs a migration.
export const FINISHED_STATES = ["done", "completed", "cancelled"];
