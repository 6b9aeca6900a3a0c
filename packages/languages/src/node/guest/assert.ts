/** The module `assert`. The messages that it makes up show both values, but not Node's line-by-line difference. */
import { deepEqual, looselyEqual } from "./equality.ts";
import { type Callback, callable } from "./host.ts";
import { inspect } from "./inspect.ts";

type Message = string | Error | undefined;

interface Details {
  message?: string;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

class AssertionError extends Error {
  constructor({ message, actual, expected, operator }: Details, generatedMessage = message === undefined) {
    super(message ?? `${inspect(actual)} ${operator} ${inspect(expected)}`);
    Object.defineProperty(this, "name", { value: "AssertionError", writable: true, configurable: true });
    Object.assign(this, { generatedMessage, code: "ERR_ASSERTION", actual, expected, operator });
    this.stack = this.stack?.replace("AssertionError", "$& [ERR_ASSERTION]");
  }
}

function raise(message: Message, usual: string, details: Details): never {
  throw message instanceof Error
    ? message
    : new AssertionError({ ...details, message: message ?? usual }, message === undefined);
}

const comparison =
  (operator: string, holds: (a: unknown, b: unknown) => boolean, heading = "", sign = operator) =>
  (actual: unknown, expected: unknown, message?: Message): void => {
    if (holds(actual, expected)) return;
    const both = `${inspect(actual)} ${sign} ${inspect(expected)}`;
    raise(message, heading ? `Expected values to be ${heading}:\n\n${both}\n` : both, { actual, expected, operator });
  };

const matching = (operator: string, wanted: boolean) => (actual: string, expected: RegExp, message?: Message) => {
  if (typeof actual === "string" && expected.test(actual) === wanted) return;
  const verdict = wanted ? "did not match" : "was expected to not match";
  raise(message, `The input ${verdict} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`, {
    actual,
    expected,
    operator,
  });
};

function fits(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    return expected.prototype !== Error.prototype && !(expected.prototype instanceof Error) && expected(error) === true;
  }
  const keys = [...Object.keys(expected as object), ...(expected instanceof Error ? ["name", "message"] : [])];
  return keys.every((key) => {
    const [found, wanted] = [Reflect.get(Object(error), key), Reflect.get(expected as object, key)];
    return typeof found === "string" && wanted instanceof RegExp ? wanted.test(found) : deepEqual(found, wanted, true);
  });
}

/** What some work threw, or nothing. */
type Thrown = [error?: unknown];

function thrownBy(work: unknown): Thrown {
  const run = callable("fn", work);
  try {
    run();
    return [];
  } catch (error) {
    return [error];
  }
}

const rejectionOf = (work: unknown): Promise<Thrown> =>
  Promise.resolve(typeof work === "function" ? work() : work).then(
    (): Thrown => [],
    (error): Thrown => [error],
  );

function expectFailure(operator: string, noun: string, thrown: Thrown, expected?: unknown, given?: Message): void {
  const [actual] = thrown;
  const message = typeof expected === "string" ? expected : given;
  const details = { actual, expected, operator };
  if (thrown.length === 0) raise(undefined, `Missing expected ${noun}${message ? `: ${message}` : "."}`, details);
  if (!expected || typeof expected === "string" || fits(actual, expected)) return;
  raise(message, `The ${noun} ${inspect(actual)} does not fit ${inspect(expected)}`, details);
}

function expectNone(operator: string, noun: string, thrown: Thrown, expected?: unknown): void {
  const [actual] = thrown;
  if (thrown.length === 0) return;
  if (expected && typeof expected !== "string" && !fits(actual, expected)) throw actual;
  raise(undefined, `Got unwanted ${noun}.\nActual message: "${(actual as Error)?.message}"`, {
    actual,
    expected,
    operator,
  });
}

const truthy = (): Callback => (actual, message) => {
  if (!actual)
    raise(message as Message, "The expression evaluated to a falsy value", { actual, expected: true, operator: "==" });
};

const common = {
  AssertionError,
  ok: truthy(),
  fail: (message?: Message) => raise(message, "Failed", { operator: "fail" }),
  strictEqual: comparison("strictEqual", Object.is, "strictly equal", "!=="),
  notStrictEqual: comparison("notStrictEqual", (a, b) => !Object.is(a, b), "strictly unequal", "==="),
  deepStrictEqual: comparison("deepStrictEqual", (a, b) => deepEqual(a, b, true), "strictly deep-equal", "!=="),
  notDeepStrictEqual: comparison(
    "notDeepStrictEqual",
    (a, b) => !deepEqual(a, b, true),
    "not strictly deep-equal",
    "===",
  ),
  match: matching("match", true),
  doesNotMatch: matching("doesNotMatch", false),
  throws: (work: unknown, ...rest: [unknown?, Message?]) =>
    expectFailure("throws", "exception", thrownBy(work), ...rest),
  rejects: async (work: unknown, ...rest: [unknown?, Message?]) =>
    expectFailure("rejects", "rejection", await rejectionOf(work), ...rest),
  doesNotThrow: (work: unknown, expected?: unknown) =>
    expectNone("doesNotThrow", "exception", thrownBy(work), expected),
  doesNotReject: async (work: unknown, expected?: unknown) =>
    expectNone("doesNotReject", "rejection", await rejectionOf(work), expected),
  ifError(actual: unknown): void {
    if (actual === null || actual === undefined) return;
    const what = actual instanceof Error ? actual.message : inspect(actual);
    raise(undefined, `ifError got unwanted exception: ${what}`, { actual, expected: null, operator: "ifError" });
  },
};

export const strict = Object.assign(truthy(), common, {
  equal: common.strictEqual,
  notEqual: common.notStrictEqual,
  deepEqual: common.deepStrictEqual,
  notDeepEqual: common.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export const assert = Object.assign(truthy(), common, {
  strict,
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", (a, b) => !looselyEqual(a, b)),
  deepEqual: comparison("deepEqual", (a, b) => deepEqual(a, b, false), "loosely deep-equal", "!="),
  notDeepEqual: comparison("notDeepEqual", (a, b) => !deepEqual(a, b, false), "not loosely deep-equal", "=="),
});
