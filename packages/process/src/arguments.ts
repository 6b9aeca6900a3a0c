/** Reads a command line as GNU's getopt does, by a tool's declaration. */
import { Refusal, ToolError } from "./errors.ts";

export interface Syntax {
  /**
   * The options that the tool does exactly, one entry for each: `"-n, --quiet, --silent"`, `"-e, --expression=SCRIPT"`,
   * `"-t CHAR"`, `"-i, --in-place[=SUFFIX]"`. A value holds for every spelling. An option goes by its first spelling,
   * without the dashes. A letter and a long name that differ in their values are two entries.
   */
  options: readonly string[];
  /** The real tool's other options, which are refused by name. Any option in neither list is the user's mistake. */
  refused?: readonly string[];
  /**
   * Where options may stand: anywhere, by default, or only before the first operand. With "own", every word is an
   * operand, for a tool such as `find` that reads them itself.
   */
  order?: "first" | "own";
  /** Rewrites forms that getopt does not know, such as `head -5`. */
  prepare?(words: string[]): string[];
}

interface Option {
  key: string;
  value: "none" | "required" | "optional";
  refused: boolean;
}

const tables = new WeakMap<Syntax, Map<string, Option>>();

/** Each spelling, with its dashes. */
function tableOf(syntax: Syntax): Map<string, Option> {
  const known = tables.get(syntax);
  if (known) return known;
  const table = new Map<string, Option>();
  for (const entry of [...(syntax.refused ?? []), ...syntax.options]) {
    const [, names = "", value] = /^(.*?)(\[.*|=.*|(?<!,) .*)?$/.exec(entry) ?? [];
    const spellings = names.split(", ");
    const option: Option = {
      key: (spellings[0] ?? "").replace(/^--?/, ""),
      value: value === undefined ? "none" : value.startsWith("[") ? "optional" : "required",
      refused: !syntax.options.includes(entry),
    };
    for (const spelling of spellings) table.set(spelling, option);
  }
  tables.set(syntax, table);
  return table;
}

/** A long option may be cut short, while only one starts that way. */
function findLong(table: Map<string, Option>, typed: string): Option {
  const exact = table.get(typed);
  if (exact) return exact;
  const [only, ...others] = new Set([...table].filter(([name]) => name.startsWith(typed)).map(([, option]) => option));
  if (others.length > 0) throw new ToolError(`option '${typed}' is ambiguous`);
  if (only) return only;
  if (typed === "--version" || typed === "--help") return { key: "", value: "none", refused: true };
  throw new ToolError(`unrecognized option '${typed}'`);
}

export class Arguments {
  /** Every option in order, with its repeats. The value is undefined where none was given. */
  readonly given: [key: string, value: string | undefined][] = [];
  readonly operands: string[] = [];

  constructor(words: string[], syntax: Syntax) {
    const table = tableOf(syntax);
    const pending = (syntax.prepare?.(words) ?? words).toReversed();
    const add = (option: Option, typed: string, attached: string | undefined): void => {
      if (option.refused) throw new Refusal(`this shell does not have the option ${typed}`);
      const value = option.value === "required" ? (attached ?? pending.pop()) : attached;
      if (option.value === "required" && value === undefined) {
        throw new ToolError(`option '${typed}' requires an argument`);
      }
      if (option.value === "none" && value !== undefined) {
        throw new ToolError(`option '${typed}' doesn't allow an argument`);
      }
      this.given.push([option.key, value]);
    };
    let onlyOperands = syntax.order === "own";
    for (let word = pending.pop(); word !== undefined; word = pending.pop()) {
      if (onlyOperands || word === "-" || !word.startsWith("-")) {
        this.operands.push(word);
        onlyOperands ||= syntax.order === "first";
      } else if (word === "--") onlyOperands = true;
      else if (word.startsWith("--")) {
        const [, name = "", value] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
        add(findLong(table, name), name, value);
      } else {
        for (let at = 1; at < word.length; at++) {
          const typed = `-${word.charAt(at)}`;
          const option = table.get(typed);
          if (!option) throw new ToolError(`invalid option -- '${word.charAt(at)}'`);
          add(option, typed, (option.value !== "none" && word.slice(at + 1)) || undefined);
          if (option.value !== "none") break;
        }
      }
    }
  }

  /** Whether any of these options was given. */
  has(...keys: string[]): boolean {
    return this.last(...keys) !== undefined;
  }

  /** Which of these options came last, for those that override one another. */
  last(...keys: string[]): string | undefined {
    return this.given.findLast(([key]) => keys.includes(key))?.[0];
  }

  /** The last value of any of these options. */
  value(...keys: string[]): string | undefined {
    return this.given.findLast(([key]) => keys.includes(key))?.[1];
  }

  values(...keys: string[]): string[] {
    return this.given.flatMap(([key, value]) => (keys.includes(key) && value !== undefined ? [value] : []));
  }
}
