/** What a command takes from its session and leaves to it. Daemons and the worker shell work it out alike. */

/** How a session's exported variables differ from the backend's own. Null stands for one that was unset. */
export type SessionVariables = Record<string, string | null>;

export interface SessionEnd {
  /** Where the shell ended. Empty if it could not enter the directory that it was to start in. */
  cwd: string;
  changes: SessionVariables;
  /** The changes that hold a value of the command's `env`, and so must not be stored. */
  secret: string[];
}

export const MAX_SESSION_BYTES = 128 * 1024;
/** A shorter value, such as "1" or "true", turns up in other variables by chance. */
const MIN_SECRET_LENGTH = 6;
/** Each shell sets these for itself, and functions are not kept. */
const SHELLS_OWN = /^(PWD|OLDPWD|SHLVL|_|SHELLOPTS|BASHOPTS|BASH_FUNC_.*)$/;

export const holdsAny = (value: string, secrets: string[]): boolean =>
  secrets.some((secret) => secret.length >= MIN_SECRET_LENGTH && value.includes(secret));

/** Each layer is laid over those before it. */
export function environmentOf(
  ...layers: (Record<string, string | null | undefined> | undefined)[]
): Map<string, string> {
  const merged = new Map<string, string>();
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    if (typeof value === "string") merged.set(name, value);
    else merged.delete(name);
  }
  return merged;
}

/** The variables of `env` were for this one command, so whatever became of them is left out. */
export function sessionEnd(
  cwd: string,
  before: ReadonlyMap<string, string>,
  after: ReadonlyMap<string, string>,
  env: Record<string, string>,
): SessionEnd {
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => before.get(name) !== after.get(name) && !SHELLS_OWN.test(name) && !Object.hasOwn(env, name),
  );
  return {
    cwd,
    changes: Object.fromEntries(changed.map((name) => [name, after.get(name) ?? null])),
    secret: changed.filter((name) => holdsAny(after.get(name) ?? "", Object.values(env))),
  };
}
