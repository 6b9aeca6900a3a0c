import { describe, expect, it } from "vitest";
import * as z from "zod";
import { checkOptions } from "../../core/src/options.ts";

const schema = z.strictObject({ label: z.string(), rules: z.array(z.strictObject({ keep: z.int() })) }).partial();
const check = (options: unknown) => checkOptions("undo", schema, options);

describe("checkOptions", () => {
  it("names the call, the unknown option and those that exist", () => {
    expect(() => check({ label: "a", path: "b" })).toThrow(
      'EINVAL: undo: unknown option "path"; the options are label, rules',
    );
    expect(() => check({ rules: [{ keep: 1, kep: 2 }] })).toThrow('unknown option "rules.0.kep"; the options are keep');
  });

  it("names an option of the wrong type", () => {
    expect(() => check({ label: 1 })).toThrow(/^EINVAL: undo: label: .*expected string/);
  });

  it("takes what is undefined for absent, and leaves the caller's object alone", () => {
    const given = { label: "a", path: undefined, rules: [{ keep: 1, other: undefined }] };
    expect(check(given)).toStrictEqual({ label: "a", rules: [{ keep: 1 }] });
    expect(Object.keys(given.rules[0] ?? {})).toEqual(["keep", "other"]);
    expect(check(undefined)).toEqual({});
  });

  it.each([["a"], [true], [0], [[]], [new Map()], [Promise.resolve({})]])("refuses %o as options", (options) => {
    expect(() => check(options)).toThrow("EINVAL: undo: the options must be an object");
  });
});
