/** How the POSIX syntaxes of GNU's tools differ from one another. */
import type { Fold } from "./characters.ts";

export interface Dialect {
  /** The operators that need a backslash. */
  escaped: string;
  /** The operators that need none, beside `*`. */
  bare: string;
  /** What a repetition with nothing before it is. */
  leading: "literal" | "error" | "ignored";
  /** Rejects `a**`, and `\{` with nothing before it. */
  strictRepeats?: boolean;
  /** A `{` that starts no interval stands for itself. */
  looseBraces?: boolean;
  /** A `)` that closes nothing stands for itself. */
  looseParentheses?: boolean;
  /** `[z-a]` is empty, and no error. */
  looseRanges?: boolean;
  /** `[:space:]` is taken for a slip of `[[:space:]]`, and rejected. */
  checksColons?: boolean;
  noClasses?: boolean;
  /** A backslash quotes within brackets too, `\y` is a word's edge, and ranges go by code point. */
  awk?: boolean;
}

const OPERATORS = "(){}|+?";
const BASIC = { escaped: OPERATORS, bare: "", leading: "literal" } as const;
const EXTENDED = { escaped: "", bare: OPERATORS } as const;

export const DIALECTS = {
  basic: { ...BASIC, strictRepeats: true },
  extended: { ...EXTENDED, leading: "error", looseParentheses: true },
  sed: { ...BASIC, strictRepeats: true, checksColons: true },
  "sed-extended": { ...EXTENDED, leading: "error", checksColons: true },
  grep: { ...BASIC, checksColons: true },
  egrep: { ...EXTENDED, leading: "ignored", looseBraces: true, looseParentheses: true, checksColons: true },
  expr: { ...BASIC, looseRanges: true },
  awk: { ...EXTENDED, leading: "literal", looseBraces: true, looseParentheses: true, awk: true },
  emacs: { escaped: "()|", bare: "+?", leading: "literal", looseRanges: true, noClasses: true },
} satisfies Record<string, Dialect>;

export interface PosixSettings {
  dialect: Dialect;
  /** Undefined where case matters. */
  fold: Fold | undefined;
  multiline: boolean;
  bytes: boolean;
}
