/** Compiles `getline`, and the built-in functions that take more than values. */
import { gensub, match, replacementOfSub, split, substitute } from "../builtins/matching.ts";
import { sortInto } from "../builtins/sorting.ts";
import { splitterFor } from "../runtime/record.ts";
import { AwkArray, type Content, Slot } from "../runtime/slots.ts";
import { byContent, byEachCharacter, byRegex, type Splitter } from "../runtime/splitters.ts";
import { fromInput, Numeric, type Value } from "../runtime/values.ts";
import { wait } from "../runtime/work.ts";
import { lacking } from "../syntax/tokens.ts";
import { constant, type Expression, type Getline, isPlace, RECORD } from "../syntax/tree.ts";
import { bare, type Get, type Operands } from "./operands.ts";

type Compile = (c: Operands, args: Expression[]) => Get<Value>;

const NONE = constant("");
const variable = (name: string): Expression => ({ kind: "variable", name, args: [] });

/** An argument that may be an array. */
function content(c: Operands, node: Expression): Get<Content> {
  if (!isPlace(node) || node.kind === "field") return c.value(node);
  const slot = c.slot(node);
  return () => slot().peek();
}

function typeOf(given: Content): string {
  if (given === "" || given === null || given === undefined) throw lacking("typeof for what is empty or was never set");
  return given instanceof AwkArray ? "array" : given instanceof Numeric ? "strnum" : typeof given;
}

const substitution =
  (which: number): Compile =>
  (c, [pattern = NONE, replacement = NONE, target = RECORD]) => {
    const { state, code } = c.on;
    const regex = c.before([replacement, target], c.regex(pattern));
    const template = c.before([target], c.text(replacement));
    const value = isPlace(target) ? undefined : c.value(target);
    const place = isPlace(target) ? c.slot(target) : () => new Slot(value?.());
    return code.await(function* () {
      const [matcher, parts, slot] = [regex(), replacementOfSub(template()), place()];
      const [result, count] = yield* substitute(state, matcher, state.text(slot.read()), parts, which);
      if (count > 0) slot.write(result);
      return count;
    });
  };

function separatorOfSplit(c: Operands, node: Expression): Get<Splitter> {
  const { state } = c.on;
  const literal = bare(node);
  if (literal.kind !== "regex") {
    const separator = c.text(node);
    return () => splitterFor(state, separator());
  }
  const regex = c.regex(literal);
  return () => (literal.source === "" ? byEachCharacter : byRegex(regex(), state.pace));
}

function patternOfSplit(c: Operands, node: Expression): Get<Splitter> {
  const regex = c.regex(node);
  return () => byContent(regex());
}

const splitting =
  (setting: string, splitterOf: typeof separatorOfSplit): Compile =>
  (c, [source = NONE, fields = NONE, separator = variable(setting), separators]) => {
    const text = c.before([fields, separator, separators], c.text(source));
    const array = c.before([separator, separators], c.array(fields));
    const splitter = c.before([separators], splitterOf(c, separator));
    const between = separators && c.array(separators);
    return c.on.code.await(() => {
      const [given, into] = [text(), array()];
      return split(c.on.state, splitter(), given, into, between?.());
    });
  };

const sorting =
  (what: "values" | "keys"): Compile =>
  (c, [from = NONE, into, how = NONE]) => {
    const source = c.before([into, how], c.array(from));
    const target = into && c.before([how], c.array(into));
    const order = c.text(how);
    return c.on.code.await(() => {
      const array = source();
      return sortInto(c.on.state, what, [array, target?.() ?? array], order(), c.on.functions);
    });
  };

const onStreams =
  (act: (c: Operands, name: string) => Promise<number>): Compile =>
  (c, [argument = NONE]) => {
    const name = c.text(argument);
    return c.on.code.await(() => wait(act(c, name())));
  };

export const BUILTINS: ReadonlyMap<string, Compile> = new Map(
  Object.entries<Compile>({
    length(c, [argument = RECORD]) {
      const { state } = c.on;
      if (argument.kind !== "variable" && argument.kind !== "element") {
        const text = c.text(argument);
        return () => state.characters.length(text());
      }
      const place = c.slot(argument);
      return () => {
        const slot = place();
        const given = slot.peek();
        return given instanceof AwkArray ? given.elements.size : state.characters.length(state.text(slot.read()));
      };
    },
    isarray(c, [argument = NONE]) {
      const given = content(c, argument);
      return () => Number(given() instanceof AwkArray);
    },
    typeof(c, [argument = NONE]) {
      const given = content(c, argument);
      return () => typeOf(given());
    },
    match(c, [source = NONE, pattern = NONE, into]) {
      const text = c.before([pattern, into], c.text(source));
      const regex = c.before([into], c.regex(pattern));
      const groups = into && c.array(into);
      return () => {
        const given = text();
        return match(c.on.state, regex(), given, groups?.());
      };
    },
    gensub(c, [pattern = NONE, replacement = NONE, how = NONE, target = RECORD]) {
      const { state, code } = c.on;
      const regex = c.before([replacement, how, target], c.regex(pattern));
      const others = c.values([replacement, how, target]);
      return code.await(() => {
        const [matcher, [template = null, which = null, text = null]] = [regex(), others()];
        return gensub(state, matcher, state.text(template), which, text);
      });
    },
    sub: substitution(1),
    gsub: substitution(0),
    split: splitting("FS", separatorOfSplit),
    patsplit: splitting("FPAT", patternOfSplit),
    asort: sorting("values"),
    asorti: sorting("keys"),
    system: onStreams(({ on }, command) => on.streams.system(command)),
    close: onStreams(({ on }, name) => on.streams.close(name)),
    fflush: onStreams(async ({ on }, name) => {
      if (await on.streams.flush(name)) return 0;
      on.state.warn(`fflush: \`${name}' is not an open file, pipe or co-process`);
      return -1;
    }),
  }),
);

export function compileGetline(c: Operands, node: Getline): Get<Value> {
  const { record, streams, input, code } = c.on;
  const target = node.from === "input" ? node.args[0] : node.args[1];
  const source = node.from === "input" ? undefined : c.before([target], c.text(node.args[0]));
  const place = target && c.slot(target);
  const { from } = node;
  return code.await(function* () {
    const [name = "", slot] = [source?.(), place?.()];
    const reader =
      from === "input" ? input : (streams.source(from, name) ?? (yield* wait(streams.openSource(from, name))));
    if (!reader) return -1;
    const text = reader.atHand() ?? (yield* reader.next());
    if (text === undefined) {
      if (from === "|") yield* wait(streams.keepUp());
      return 0;
    }
    if (slot) slot.write(fromInput(text));
    else record.set(text);
    return 1;
  });
}
