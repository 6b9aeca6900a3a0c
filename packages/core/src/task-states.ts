/** A task in one of these states is over. Memory stores tasks, and a built-in projection follows their events. */
// An index of the tasks is built on these, so a change takes a migration.
export const FINISHED_STATES = ["done", "completed", "cancelled"];
