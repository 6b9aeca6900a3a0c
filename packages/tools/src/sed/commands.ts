/** A sed script, parsed. */
import type { Regex } from "../../../regex/src/index.ts";
import type { Replacement } from "./replacement.ts";

export interface Pattern {
  regex: Regex;

  isAddress: boolean;
}

export type Address =
  | { type: "line"; number: number }
  /** `first~step` */
  | { type: "every"; first: number; step: number }
  | { type: "last" }
  /** An empty pattern is undefined, and stands for the last one that was used. */
  | { type: "match"; pattern: Pattern | undefined }
  /** `+N` and `~N` */
  | { type: "more" | "multiple"; number: number };

export interface Substitution {
  pattern: Pattern | undefined;
  replacement: Replacement;
  /** Which match is the first to be replaced, from 1. */
  first: number;
  global: boolean;
  /** The flag p, before and after the flag e takes effect. */
  printsBefore: boolean;
  printsAfter: boolean;
  evaluates: boolean;
  file: string | undefined;
}

export type Action =
  | { name: "=" | "d" | "D" | "F" | "g" | "G" | "h" | "H" | "n" | "N" | "p" | "P" | "x" | "z" }
  /** The text ends in a newline, unless it is empty. */
  | { name: "a" | "i" | "c"; text: string }
  /** `target` is the index of the command to go on with. For `{`, that is where its address does not match. */
  | { name: "{" | "b" | "t" | "T"; target: number }
  | { name: "q" | "Q" | "l"; number: number | undefined }
  /** `0r` is `r` for the place before the first line. */
  | { name: "r" | "0r" | "R" | "w" | "W"; file: string }
  | { name: "e"; text: string }
  | { name: "s"; substitution: Substitution }
  | { name: "y"; map: Map<string, string> };

export interface Command {
  from: Address | undefined;
  to: Address | undefined;
  negated: boolean;
  action: Action;
}
