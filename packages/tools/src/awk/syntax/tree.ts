/** An awk program as it was written. Every expression keeps its operands in `args`, in the order they are evaluated. */

export type Variable = { kind: "variable"; name: string; args: [] };
/** `a[i, j]`. In `a[i][j]` the array is itself an element. */
export type Element = { kind: "element"; args: [array: Variable | Element, ...subscripts: Expression[]] };
export type Place = Variable | Element | { kind: "field"; args: [Expression] };
export type Builtin = { kind: "builtin"; name: string; args: Expression[] };
export type Getline =
  | { kind: "getline"; from: "input"; args: [] | [Place] }
  | { kind: "getline"; from: "<" | "|"; args: [Expression] | [Expression, Place] };
export type Arithmetic = "+" | "-" | "*" | "/" | "%" | "^";
export type Relation = "<" | "<=" | "==" | "!=" | ">=" | ">";

export type Expression =
  | Place
  | Builtin
  | Getline
  | { kind: "constant"; value: number | string; args: [] }
  | { kind: "regex"; source: string; args: [] }
  | { kind: "group"; args: [Expression, ...Expression[]] }
  | { kind: "assign"; operator: Arithmetic | ""; args: [value: Expression, Place] }
  | { kind: "step"; by: number; before: boolean; args: [Place] }
  | { kind: "!" | "negate" | "plus"; args: [Expression] }
  | { kind: "arithmetic"; operator: Arithmetic; args: [Expression, Expression] }
  | { kind: "compare"; operator: Relation; args: [Expression, Expression] }
  | { kind: "&&" | "||" | "~" | "!~"; args: [Expression, Expression] }
  | { kind: "concatenate"; args: Expression[] }
  | { kind: "choose"; args: [Expression, Expression, Expression] }
  | { kind: "in"; args: Element["args"] }
  | { kind: "call"; name: string; args: Expression[] };

export type Redirection = ">" | ">>" | "|";
export type Print = { kind: "print" | "printf"; args: Expression[]; to?: [Redirection, Expression] };

export type Statement =
  | Print
  | { kind: "evaluate"; expression: Expression }
  | { kind: "block"; body: Statement[] }
  | { kind: "if"; test: Expression; body: Statement; otherwise?: Statement }
  | { kind: "loop"; testFirst: boolean; test?: Expression; body: Statement; after?: Statement }
  | { kind: "each"; key: Variable; array: Variable | Element; body: Statement }
  | { kind: "switch"; subject: Expression; cases: { label?: Expression; body: Statement }[] }
  | { kind: "delete"; target: Variable | Element }
  | { kind: "break" | "continue" | "next" | "nextfile" }
  | { kind: "exit" | "return"; value?: Expression };

export const PHASES = ["BEGIN", "BEGINFILE", "ENDFILE", "END"] as const;
export type Phase = (typeof PHASES)[number] | "record";

export interface Rule {
  phase: Phase;
  pattern?: Expression;
  /** The second pattern of a range. */
  until?: Expression;
  body: Statement;
}

export interface Definition {
  parameters: string[];
  body: Statement;
}

export interface Program {
  rules: Rule[];
  functions: Map<string, Definition>;
  /** Each command that it may start, or undefined where only running would tell. */
  commands: (string | undefined)[];
  /** Each regular expression between slashes. */
  patterns: string[];
  /** Where each rule and statement starts, for messages. */
  lines: Map<Rule | Statement, string>;
}

export const isPlace = (node: Expression): node is Place =>
  node.kind === "variable" || node.kind === "element" || node.kind === "field";

export const constant = (value: number | string): Expression => ({ kind: "constant", value, args: [] });

export const RECORD: Place = { kind: "field", args: [constant(0)] };

/** The least and the most arguments of each built-in function. */
export const ARITIES: ReadonlyMap<string, [number, number]> = new Map(
  (
    [
      ["rand systime", 0, 0],
      ["length srand fflush", 0, 1],
      ["strftime", 0, 3],
      ["sin cos exp log sqrt int tolower toupper system strtonum compl isarray", 1, 1],
      ["close mktime typeof", 1, 2],
      ["asort asorti", 1, 3],
      ["sprintf", 0, Infinity],
      ["atan2 index lshift rshift", 2, 2],
      ["substr match sub gsub", 2, 3],
      ["split patsplit", 2, 4],
      ["and or xor", 0, Infinity],
      ["gensub", 3, 4],
    ] as const
  ).flatMap(([names, least, most]) =>
    names.split(" ").map((name): [string, [number, number]] => [name, [least, most]]),
  ),
);
