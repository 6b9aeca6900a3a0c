/** What a caller on the far side of a network must know of a call. It imports no schema, so a page can bundle it. */
import type { Need } from "../../../core/src/rights.ts";

export interface Traits extends Need {
  /** Sending it twice does no more than sending it once, so it is sent again when its answer is lost. */
  repeat?: true;
  /** The argument, and the option in it, that may be a stream. */
  input?: [index: number, option?: string];
  /** The argument whose `signal` option the caller's side obeys, since a signal cannot be sent. */
  signal?: number;
  /** An option of it is a function that hears of progress. */
  callback?: true;
  /** A result that is more than data. "entries" have methods such as `isFile()`, and a "stream" is one of bytes. */
  gives?: "entries" | "stream" | "command" | "watcher";
  /** It is offered only in the object ("local"), or there and over Workers RPC ("stub"), and not over HTTP. */
  only?: "local" | "stub";
}

/** By the call's name, such as "fs.readFile" or "status". */
export type TraitTable = Record<string, Traits>;

export const isPlain = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";

/** A copy of `args` with `value` at a call's `input`. */
export function withInput(args: unknown[], [index, option]: NonNullable<Traits["input"]>, value: unknown): unknown[] {
  const given = option === undefined ? value : { ...(args[index] as object), [option]: value };
  return Object.assign([...args], { [index]: given });
}

type Method = (...args: unknown[]) => unknown;

/** Makes the call with this name on a workspace or a stub. A stub would take `method.apply` for a remote name. */
export function invoke(workspace: object, name: string, args: unknown[]): unknown {
  const [first = "", second] = name.split(".");
  const owner = (second === undefined ? workspace : Reflect.get(workspace, first)) as Record<string, Method>;
  return (owner[second ?? first] as Method)(...args);
}

/** The members of an object with the API's shape, in which "fs.stat" is `fs.stat`. */
export function shapeOf(names: string[]): (methodFor: (name: string) => Method) => PropertyDescriptorMap {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const [first = "", ...second] = name.split(".");
    groups.set(first, [...(groups.get(first) ?? []), ...second]);
  }
  return (methodFor) => {
    const members: PropertyDescriptorMap = {};
    for (const [first, seconds] of groups) {
      // Most requests use one group, so each is made when it is first asked for.
      let group: object | undefined;
      const get = (): object => {
        group ??= Object.fromEntries(seconds.map((second) => [second, methodFor(`${first}.${second}`)]));
        return group;
      };
      members[first] = seconds.length > 0 ? { get, enumerable: true } : { value: methodFor(first), enumerable: true };
    }
    return members;
  };
}
