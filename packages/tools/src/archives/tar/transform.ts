/** The `s/PATTERN/REPLACEMENT/FLAGS` expressions of --transform. */

import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { groupText, Regex, RegexError } from "../../../../regex/src/index.ts";
import { misuse } from "./errors.ts";

/** What a name is: a member's own, a symlink's target, or a hard link's. */
export type Role = "r" | "s" | "h";

interface Rule {
  regex: Regex;
  /** Text, or the number of a group. */
  replacement: (string | number)[];
  global: boolean;
  roles: Set<string>;
}

/** Linux takes no longer path. */
export const LONGEST_NAME = 4095;

/** A small letter turns its role on, and a capital turns it off. */
function withFlags(roles: Iterable<string>, flags: string): Set<string> {
  const result = new Set(roles);
  for (const flag of flags) result[flag === flag.toLowerCase() ? "add" : "delete"](flag.toLowerCase());
  return result;
}

/** The text up to the next delimiter that has no backslash before it, and the rest. */
function fieldOf(text: string, delimiter: string): [string, string] {
  let end = 0;
  while (end < text.length && text[end] !== delimiter) end += text[end] === "\\" ? 2 : 1;
  if (end >= text.length) throw misuse("Invalid transform expression");
  return [text.slice(0, end), text.slice(end + 1)];
}

export class Transform {
  private readonly rules: Rule[] = [];

  constructor(private readonly call: Call) {
    let roles = new Set("rsh");
    for (let rest of call.args.values("transform")) {
      while (rest !== "") {
        const [setting, letters] = /^flags=([rshRSH]*)(?:;|$)/.exec(rest) ?? [];
        if (setting) [roles, rest] = [withFlags("", letters ?? ""), rest.slice(setting.length)];
        else rest = this.addRule(rest, roles);
      }
    }
  }

  async apply(original: string, role: Role): Promise<string> {
    let name = original;
    for (const { regex, replacement, global, roles } of this.rules) {
      if (!roles.has(role)) continue;
      let [done, rest] = ["", name];
      for (let match = rest && regex.exec(rest); match; match = global && rest ? regex.exec(rest) : undefined) {
        const [text, groups] = [rest, match];
        const [start, end = 0] = groups;
        done += text.slice(0, start);
        done += replacement.map((part) => (typeof part === "string" ? part : groupText(text, groups, part))).join("");
        rest = text.slice(end);
        if (done.length > LONGEST_NAME || (global && end === 0)) {
          throw new Refusal(`--transform makes ${original} longer than any name can be`);
        }
        if (this.call.due(200)) await this.call.rest();
      }
      name = done + rest;
    }
    return name;
  }

  /** Gives what follows the expression. */
  private addRule(text: string, roles: Set<string>): string {
    if (!text.startsWith("s")) throw misuse("Invalid transform expression");
    const [pattern, afterPattern] = fieldOf(text.slice(2), text.charAt(1));
    const [written, tail] = fieldOf(afterPattern, text.charAt(1));
    const [flags = "", ...others] = tail.split(";");
    const replacement = written.split(/(\\.|&)/s).map((part, i) => {
      if (i % 2 === 0) return part;
      if (part === "&" || /\d/.test(part)) return Number(part.slice(1));
      if (!/^\\[\\&]$/.test(part))
        throw new Refusal(`this shell does not have ${part} in a replacement of --transform`);
      return part.slice(1);
    });
    if (/\d/.test(flags)) throw new Refusal("this shell takes no number among the flags of --transform");
    if (/[^gixrshRSH]/.test(flags)) throw misuse(`Unknown flag in transform expression: ${flags}`);
    try {
      const syntax = flags.includes("x") ? "extended" : "basic";
      const regex = new Regex(pattern, { syntax, ignoreCase: flags.includes("i"), pace: this.call.machine.pace });
      if (replacement.some((part) => typeof part === "number" && part > regex.groups)) {
        throw misuse("Invalid transform replacement: back reference out of range");
      }
      const global = flags.includes("g") && !pattern.startsWith("^") && !pattern.endsWith("$");
      this.rules.push({ regex, replacement, global, roles: withFlags(roles, flags.replace(/[gix]/g, "")) });
    } catch (error) {
      throw error instanceof RegexError ? misuse(`Invalid transform expression: ${error.message}`) : error;
    }
    return others.join(";");
  }
}
