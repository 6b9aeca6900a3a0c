/** The deep comparison of `assert` and `util`. */

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

// biome-ignore lint/suspicious/noDoubleEquals: this is what `assert.equal` means
export const looselyEqual = (a: unknown, b: unknown): boolean => a == b || Object.is(a, b);

export function deepEqual(left: unknown, right: unknown, strict: boolean): boolean {
  /** The pairs being compared. One that comes up again inside itself counts as equal. */
  const open = new Map<object, object>();
  const keysOf = (value: object) =>
    strict
      ? Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key))
      : Object.keys(value);

  function sameMembers(a: unknown[], b: unknown[]): boolean {
    const rest = [...b];
    const take = (member: unknown): boolean => {
      const at = rest.findIndex((other) => equal(member, other));
      return at >= 0 && rest.splice(at, 1).length > 0;
    };
    return a.length === b.length && a.every(take);
  }

  function sameInside(a: object, b: object): boolean {
    if (Array.isArray(a)) return a.length === (b as unknown[]).length;
    if (a instanceof RegExp) return String(a) === String(b);
    if (a instanceof Error)
      return ["name", "message", "cause", "errors"].every((key) => equal(Reflect.get(a, key), Reflect.get(b, key)));
    if (a instanceof Map || a instanceof Set) return sameMembers([...a], [...(b as Set<unknown>)]);
    if (a instanceof ArrayBuffer) return equal(new Uint8Array(a), new Uint8Array(b as ArrayBuffer));
    if (tagOf(a) === "URL") return String(a) === String(b);
    return !/^(Date|Number|String|Boolean|BigInt|Symbol)$/.test(tagOf(a)) || Object.is(a.valueOf(), b.valueOf());
  }

  function equal(a: unknown, b: unknown): boolean {
    if (!isObject(a) || !isObject(b))
      return strict ? Object.is(a, b) : !isObject(a) && !isObject(b) && looselyEqual(a, b);
    if (a === b || open.get(a) === b) return true;
    if (tagOf(a) !== tagOf(b) || (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))) return false;
    open.set(a, b);
    const [keys, others] = [keysOf(a), new Set(keysOf(b))];
    const result =
      keys.length === others.size &&
      sameInside(a, b) &&
      keys.every((key) => others.has(key) && equal(Reflect.get(a, key), Reflect.get(b, key)));
    open.delete(a);
    return result;
  }

  return equal(left, right);
}
