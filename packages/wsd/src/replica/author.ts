/**
 * Who made a change: the id of a command, or undefined for a process that is no command's. A driver that cannot tell
 * lists the commands that may have made it. Lists are compared by identity.
 */
export type Author = string | undefined | readonly string[];

/** @param suspects All who may have made a change, with undefined for the processes that are no command's. */
export function authorAmong(suspects: Iterable<string | undefined>): Author {
  const all = [...new Set(suspects)];
  return all.length <= 1 ? all[0] : all.filter((suspect) => suspect !== undefined);
}

/** The one command that it names, if it does. */
export const commandOf = (author: Author): string | undefined => (typeof author === "string" ? author : undefined);

/** The other way round from `authorAmong`. */
export const suspectsOf = (author: Author): (string | undefined)[] =>
  typeof author === "object" ? [...author, undefined] : [author];
