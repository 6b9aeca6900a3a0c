/**
 * Shell patterns, as `fnmatch` and bash read them. Matching takes one step for each character, whatever the pattern:
 * a state is "what is left of the pattern" (its Brzozowski derivative), and states are made when first reached.
 */
import { Refusal } from "../../process/src/errors.ts";
import { type GlobNode, type GlobOptions, parseGlob } from "./glob-syntax.ts";

export type { GlobOptions };

/** Stands for a dot at the start of a name, which only a written dot matches. */
const LEADING_DOT = -1;
const DOT = 46;
const SLASH = 47;
const MAX_WORK = 400_000;

type Shape =
  | { kind: "nothing" | "end" }
  | { kind: "one"; accepts(point: number): boolean }
  | { kind: "then"; first: State; rest: State }
  | { kind: "either"; choices: State[] }
  | { kind: "repeat" | "not"; inner: State };
type State = Shape & { id: number; final: boolean; next: Map<number, State>; wild?: boolean };

class Automaton {
  private readonly states = new Map<string, State>();
  private work = 0;
  readonly nothing = this.state("nothing", { kind: "nothing" }, false);
  readonly end = this.state("end", { kind: "end" }, true);

  constructor(private readonly options: GlobOptions) {}

  build(nodes: GlobNode[], backwards: boolean): State {
    const states = nodes.map((node) => this.buildOne(node, backwards));
    return (backwards ? states : states.reverse()).reduce((rest, first) => this.join(first, rest), this.end);
  }

  step(state: State, point: number): State {
    let next = state.next.get(point);
    if (!next) {
      next = this.derive(state, point);
      state.next.set(point, next);
    }
    return next;
  }

  private buildOne(node: GlobNode, backwards: boolean): State {
    if (node.kind === "group") {
      const inner = this.either(node.choices.map((choice) => this.build(choice, backwards)));
      if (node.operator === "@") return inner;
      if (node.operator === "?") return this.either([inner, this.end]);
      if (node.operator === "!") return this.not(inner);
      return node.operator === "*" ? this.repeat(inner) : this.join(inner, this.repeat(inner));
    }
    if (node.kind === "character") {
      const fold = (point: number): number => (this.options.ignoreCase ? lowerCase(point) : point);
      const wanted = fold(node.point);
      return this.one(`=${wanted}`, (point) => (point === LEADING_DOT ? DOT : fold(point)) === wanted);
    }
    const stopsAtSlash = this.options.pathname && node.kind !== "anything";
    const open = (point: number): boolean => point !== LEADING_DOT && !(stopsAtSlash && point === SLASH);
    if (node.kind === "set") return this.one(`[${this.states.size}`, (point) => open(point) && node.has(point));
    const any = this.one(`?${stopsAtSlash}`, open);
    return node.kind === "any" ? any : Object.assign(this.repeat(any), { wild: true });
  }

  private derive(state: State, point: number): State {
    switch (state.kind) {
      case "one":
        return state.accepts(point) ? this.end : this.nothing;
      case "either":
        return this.either(state.choices.map((choice) => this.step(choice, point)));
      case "repeat":
        return this.join(this.step(state.inner, point), state);
      case "not":
        if (point === LEADING_DOT || (this.options.pathname && point === SLASH)) return this.nothing;
        return this.not(this.step(state.inner, point));
      case "then": {
        const taken = this.join(this.step(state.first, point), state.rest);
        // `*.a` does not match `.a`, though the star could be empty.
        const blocks = point === LEADING_DOT && (state.first.wild || state.first.kind === "not");
        return state.first.final && !blocks ? this.either([taken, this.step(state.rest, point)]) : taken;
      }
      default:
        return this.nothing;
    }
  }

  private one(key: string, accepts: (point: number) => boolean): State {
    return this.state(key, { kind: "one", accepts }, false);
  }

  private repeat(inner: State): State {
    return this.state(`*${inner.id}`, { kind: "repeat", inner }, true);
  }

  private not(inner: State): State {
    return this.state(`!${inner.id}`, { kind: "not", inner }, !inner.final);
  }

  private join(first: State, rest: State): State {
    if (first === this.nothing || rest === this.end) return first;
    if (rest === this.nothing || first === this.end) return rest;
    return this.state(`${first.id} ${rest.id}`, { kind: "then", first, rest }, first.final && rest.final);
  }

  private either(states: State[]): State {
    const all = new Set(states.flatMap((state) => (state.kind === "either" ? state.choices : [state])));
    all.delete(this.nothing);
    const choices = [...all].sort((a, b) => a.id - b.id);
    if (choices.length < 2) return choices[0] ?? this.nothing;
    this.work += choices.length;
    const final = choices.some((choice) => choice.final);
    return this.state(`|${choices.map(({ id }) => id)}`, { kind: "either", choices }, final);
  }

  private state(key: string, shape: Shape, final: boolean): State {
    let state = this.states.get(key);
    if (!state) {
      this.work += 8;
      state = { ...shape, id: this.states.size, final, next: new Map() };
      this.states.set(key, state);
    }
    if (this.work > MAX_WORK) throw new Refusal("a wildcard pattern is too complex for this shell");
    return state;
  }
}

function lowerCase(point: number): number {
  if (point < 128) return point >= 65 && point <= 90 ? point + 32 : point;
  return String.fromCodePoint(point).toLowerCase().codePointAt(0) ?? point;
}

/** Compile a pattern once and keep it: it gets faster with use. Places are indexes into the string. */
export class Glob {
  /** The one text that it matches, if it has no wildcard. Case is not considered. */
  readonly literal: string | undefined;
  /** The characters looked at so far, for callers that count their work. */
  steps = 0;
  private readonly nodes: GlobNode[];
  private readonly automaton: Automaton;
  private forwards: State | undefined;
  private backwards: State | undefined;

  constructor(
    pattern: string,
    private readonly options: GlobOptions = {},
  ) {
    this.nodes = parseGlob(pattern, options);
    this.automaton = new Automaton(options);
    const characters = this.nodes.flatMap((node) =>
      node.kind === "character" ? String.fromCodePoint(node.point) : [],
    );
    this.literal = characters.length === this.nodes.length ? characters.join("") : undefined;
  }

  test(text: string): boolean {
    if (this.literal !== undefined && !this.options.ignoreCase && !this.options.leadingDirectory) {
      return text === this.literal;
    }
    return this.matchFrom(text, 0, false, true) >= 0;
  }

  /** Where the longest or shortest match that begins at `start` ends, or -1. */
  matchFrom(text: string, start: number, longest: boolean, whole = false): number {
    const { automaton, options } = this;
    this.forwards ??= automaton.build(this.nodes, false);
    let state = this.forwards;
    let found = -1;
    for (let at = start; state !== automaton.nothing; this.steps++) {
      let point = text.codePointAt(at);
      if (state.final && (!whole || point === undefined || (options.leadingDirectory && point === SLASH))) {
        found = at;
        if (!longest) break;
      }
      if (point === undefined) break;
      if (point === DOT && options.period && (at === 0 || (options.pathname && text.charCodeAt(at - 1) === SLASH))) {
        point = LEADING_DOT;
      }
      state = automaton.step(state, point);
      at += point > 0xffff ? 2 : 1;
    }
    return found;
  }

  /** Where the longest or shortest match that ends with the text begins, or -1. It ignores `period`. */
  matchEnd(text: string, longest: boolean): number {
    const { automaton } = this;
    this.backwards ??= automaton.build(this.nodes, true);
    let state = this.backwards;
    let found = -1;
    for (let at = text.length; state !== automaton.nothing; this.steps++) {
      if (state.final) found = at;
      if (at === 0 || (state.final && !longest)) break;
      at -= (text.codePointAt(at - 2) ?? 0) > 0xffff ? 2 : 1;
      state = automaton.step(state, text.codePointAt(at) ?? 0);
    }
    return found;
  }
}

export const fnmatch = (pattern: string, text: string, options?: GlobOptions): boolean =>
  new Glob(pattern, options).test(text);

/** A pattern that matches just this text. */
export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]()|!@+^:.=-]/g, "\\$&");
