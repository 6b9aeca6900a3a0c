import { ToolError } from "../../../../process/src/errors.ts";
import type { Regex } from "../../../../regex/src/index.ts";
import type { Functions } from "../builtins/sorting.ts";
import type { MainInput } from "../io/main-input.ts";
import type { Streams } from "../io/streams.ts";
import type { Key } from "../runtime/key-order.ts";
import { type CurrentRecord, Field } from "../runtime/record.ts";
import type { AwkArray, Slot } from "../runtime/slots.ts";
import type { State } from "../runtime/state.ts";
import { fatal, isTrue, lengthOf, toNumber, type Value } from "../runtime/values.ts";
import { syntaxError } from "../syntax/tokens.ts";
import { type Element, type Expression, isPlace, type Place, type Program } from "../syntax/tree.ts";
import type { Code } from "./code.ts";

/** All that compiled code works on. */
export interface Surroundings {
  state: State;
  record: CurrentRecord;
  streams: Streams;
  input: MainInput;
  code: Code;
  functions: Functions;
  lines: Program["lines"];
}

export type Get<T> = () => T;

const WAITING_FUNCTIONS = new Set("sub gsub gensub split patsplit asort asorti system close fflush".split(" "));
const waiting = new WeakMap<Expression, boolean>();

/** Whether compiling it emits steps. */
export function hasSteps(node: Expression): boolean {
  const own =
    node.kind === "call" || node.kind === "getline" || (node.kind === "builtin" && WAITING_FUNCTIONS.has(node.name));
  const has = own || (waiting.get(node) ?? node.args.some(hasSteps));
  waiting.set(node, has);
  return has;
}

export function bare(node: Expression): Expression {
  return node.kind === "group" ? bare(node.args[0]) : node;
}

/** Compiles an expression for the use that is made of it: as a number, a text, a key, a place and so on. */
export abstract class Operands {
  /** Those of the function that is being compiled. */
  parameters: string[] = [];

  constructor(readonly on: Surroundings) {}

  abstract value(node: Expression): Get<Value>;

  /** Compiles an operand so that it is evaluated before those that follow it, even if they have steps. */
  before<T>(later: readonly (Expression | undefined)[], operand: Get<T>): Get<T> {
    return later.some((node) => node && hasSteps(node)) ? this.on.code.hold(operand) : operand;
  }

  inOrder<T>(nodes: readonly Expression[], compile: (node: Expression) => Get<T>): Get<T>[] {
    const last = nodes.findLastIndex(hasSteps);
    return nodes.map((node, i) => (i < last ? this.on.code.hold(compile(node)) : compile(node)));
  }

  values(nodes: readonly Expression[]): Get<Value[]> {
    const operands = this.inOrder(nodes, (node) => this.value(node));
    return () => operands.map((operand) => operand());
  }

  number(node: Expression): Get<number> {
    if (node.kind === "constant" && typeof node.value === "number") {
      const { value } = node;
      return () => value;
    }
    const value = this.value(node);
    const { pace } = this.on.state;
    return () => {
      const given = value();
      if (typeof given === "number") return given;
      pace.due(lengthOf(given) >> 3);
      return toNumber(given);
    };
  }

  text(node: Expression): Get<string> {
    const { state, record } = this.on;
    if (node.kind === "field") {
      const index = this.fieldIndex(node.args[0]);
      return () => record.readText(index());
    }
    const value = this.value(node);
    return () => state.text(value());
  }

  test(node: Expression): Get<boolean> {
    const value = this.value(node);
    return () => isTrue(value());
  }

  regex(given: Expression): Get<Regex> {
    const { state } = this.on;
    const node = bare(given);
    if (node.kind !== "regex") {
      const source = this.text(node);
      return () => state.regex(source());
    }
    const source = state.fromOutside(node.source);
    let exact: Regex;
    try {
      exact = state.regex(source, false);
    } catch (error) {
      throw error instanceof ToolError ? syntaxError(error.message.replace("fatal", "error")) : error;
    }
    return () => (state.ignoreCase ? state.regex(source) : exact);
  }

  key(subscripts: Expression[]): Get<Key> {
    const { state } = this.on;
    const [only] = subscripts;
    if (only && subscripts.length === 1) {
      const value = only.kind === "field" ? this.text(only) : this.value(only);
      return () => state.key(value());
    }
    const parts = this.inOrder(subscripts, (node) => this.text(node));
    return () => {
      const texts = parts.map((part) => part());
      return state.key(texts.reduce((key, text) => state.join(state.join(key, state.subscriptSeparator.text), text)));
    };
  }

  /** The array and the key of an element. */
  member([array, ...subscripts]: Element["args"]): [Get<AwkArray>, Get<Key>] {
    return [this.before(subscripts, this.array(array)), this.key(subscripts)];
  }

  array(node: Expression): Get<AwkArray> {
    if (!isPlace(node)) {
      return () => {
        throw fatal("an argument is not an array");
      };
    }
    const slot = this.slot(node);
    return () => slot().array();
  }

  slot(node: Place): Get<Slot> {
    const { record, code } = this.on;
    code.nodes++;
    if (node.kind === "field") {
      const index = this.fieldIndex(node.args[0]);
      return () => new Field(record, index());
    }
    if (node.kind === "element") {
      code.nodes += 5;
      const [array, key] = this.member(node.args);
      return () => {
        const within = array();
        return within.at(key());
      };
    }
    const global = this.global(node);
    if (global) return () => global;
    const index = this.parameters.indexOf(node.name);
    return () => code.frame.locals[index] as Slot;
  }

  /** The slot of a variable that is no parameter. */
  protected global(node: Expression): Slot | undefined {
    if (node.kind !== "variable" || this.parameters.includes(node.name)) return undefined;
    this.on.record.wantsFields ||= node.name === "NF";
    return this.on.state.global(node.name);
  }

  fieldIndex(node: Expression): Get<number> {
    this.on.record.wantsFields ||= node.kind !== "constant" || node.value !== 0;
    const number = this.number(node);
    return () => {
      const index = Math.trunc(number());
      if (!(index >= 0)) throw fatal(`attempt to access field ${index}`);
      return index;
    };
  }
}
