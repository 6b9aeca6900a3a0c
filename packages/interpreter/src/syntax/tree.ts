/** A script as it is written. Nothing here depends on a value that is known only when it runs. */

export type Part =
  /** Quotes and backslashes are gone from `text`. Wildcards in it count only if it is not `quoted`. */
  | { kind: "text"; text: string; quoted: boolean }
  | { kind: "quotes"; parts: Part[] }
  | { kind: "tilde"; user: string }
  | Parameter
  /** Backquotes are judged only when they run, so `body` is undefined if `source` is no valid script. */
  | { kind: "command"; body: List | undefined; source: string }
  | { kind: "process"; direction: "<" | ">"; body: List; source: string }
  | { kind: "arithmetic"; parts: Part[] }
  /** A mistake that bash reports only when it expands the word. */
  | { kind: "invalid"; message: string };

export interface Parameter {
  kind: "parameter";
  name: string;
  subscript?: Word;
  /** `${#name}` and `${!name}`. */
  prefix?: "#" | "!";
  operation?: Operation;
}

export type Operation =
  /** The operator is one of `-`, `=`, `?` and `+`. With `colon`, an empty value counts as none. */
  | { kind: "default"; operator: string; colon: boolean; word: Part[] }
  | { kind: "trim" | "case"; operator: string; pattern: Part[] }
  | { kind: "replace"; all: boolean; pattern: Part[]; replacement: Part[] }
  | { kind: "slice"; offset: Part[]; length?: Part[] }
  /** `${name@Q}` and `${!prefix*}`. */
  | { kind: "transform" | "names"; operator: string };

export interface Word {
  source: string;
  parts: Part[];
  /** The one argument that it always becomes, if it has no expansion, wildcard or braces. */
  literal?: string;
  /** Places in `source` of the unquoted `{`, `,` and `}`, if it may be a brace expansion. */
  braces?: number[];
  /** An argument `name=value` of `declare` and its kin, which is not split. */
  assigns?: boolean;
  /** An argument `name=(...)` of `declare` and its kin. `parts` then holds what stands before the parenthesis. */
  items?: ArrayItem[];
}

/** `value` or `[subscript]=value`, between an array's parentheses. */
export interface ArrayItem {
  subscript?: Word;
  append?: boolean;
  value: Word;
}

export interface Assignment {
  name: string;
  subscript?: Word;
  append: boolean;
  value: Word;
  items?: ArrayItem[];
  source: string;
}

export interface Redirection {
  /** A number, or the variable of `{name}>file`. */
  descriptor?: number | string;
  operator: "<" | ">" | ">>" | ">|" | "<>" | "<&" | ">&" | "&>" | "&>>" | "<<" | "<<-" | "<<<";
  /** Of a here-document, the delimiter. */
  target: Word;
  document?: Word;
}

export interface Simple {
  kind: "simple";
  assignments: Assignment[];
  words: Word[];
  redirections: Redirection[];
  line: number;
  source: string;
}

export interface List {
  kind: "list";
  items: { command: Command; background: boolean; endsLine: boolean }[];
}

export interface Pipeline {
  kind: "pipeline";
  commands: Command[];
  negated: boolean;
  timed?: "time" | "time -p";
}

export interface Loop {
  kind: "while" | "until";
  condition: List;
  body: List;
}

export interface ForEach {
  kind: "for" | "select";
  name: string;
  /** Undefined without `in`. */
  words?: Word[];
  body: List;
  line: number;
}

export interface CountingLoop {
  kind: "count";
  start: Word;
  condition: Word;
  step: Word;
  body: List;
  line: number;
}

export interface Case {
  kind: "case";
  word: Word;
  clauses: { patterns: Word[]; body: List; ending: string }[];
  line: number;
}

export interface FunctionDefinition {
  kind: "function";
  name: string;
  body: Command;
  line: number;
}

export type Command =
  | Simple
  | List
  | Pipeline
  | Loop
  | ForEach
  | CountingLoop
  | Case
  | FunctionDefinition
  | { kind: "chain"; first: Command; rest: { operator: "&&" | "||"; command: Command }[] }
  | { kind: "group"; body: List }
  | { kind: "subshell"; body: List }
  | { kind: "if"; condition: List; body: List; otherwise?: List }
  | { kind: "calculation"; expression: Word; line: number }
  | { kind: "test"; condition: Condition; line: number }
  | { kind: "coproc"; body: Command }
  | { kind: "redirected"; body: Command; redirections: Redirection[]; line: number };

/** What stands between `[[` and `]]`. */
export type Condition =
  | { kind: "unary"; operator: string; operand: Word }
  | { kind: "binary"; operator: string; left: Word; right: Word }
  | { kind: "not" | "parentheses"; inner: Condition }
  | { kind: "&&" | "||"; left: Condition; right: Condition };

export const NAME = /^[A-Za-z_]\w*$/;
export const UNARY_TEST = /^-[abcdefghknoprstuvwxzGLNORS]$/;
export const BINARY_TEST = /^(?:==?|!=|<|>|-(?:eq|ne|lt|le|gt|ge|nt|ot|ef))$/;
