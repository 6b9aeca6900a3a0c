/**
 * Regular expressions that match as GNU's tools do, and never run long.
 *
 *     const regex = new Regex("(a|ab)(c*)", { syntax: "extended", pace: call.machine.pace });
 *     regex.test("xabc");  // true
 *     regex.find("xabc");  // [1, 4]
 *     regex.exec("xabc");  // [1, 4, 1, 3, 3, 4]
 *
 * Patterns and texts are the lossless text of process/src/text.ts, and positions are indexes into the string. A pattern
 * that the real tool rejects throws a `RegexError`. One that we cannot match exactly throws a `Refusal`, and so does a
 * match that needs too many steps. Keep a `Regex` for as long as its pattern is used: it gets faster as it goes.
 */
import { Refusal } from "../../process/src/errors.ts";

import { Automaton } from "./automaton.ts";
import { Backtracker } from "./backtracker.ts";
import { isStray } from "./characters.ts";
import { checkBackReferences, checkLooseBraces, type Doubt, doubtsOf, looseBrace, needsCharacters } from "./doubts.ts";
import { exactText, type Scout, scoutFor } from "./literals.ts";
import { parse, type RegexOptions, rulesOf } from "./parse.ts";
import { Program, type Purpose, type Rules } from "./program.ts";
import { Steps } from "./steps.ts";
import { canBeEmpty, childrenOf, contains, isAnchored, type Node } from "./tree.ts";

export { widthAt } from "./characters.ts";
export type { RegexOptions, RegexSyntax } from "./parse.ts";
export { RegexError } from "./tree.ts";

const STEPS_TO_COMPILE_A_CHARACTER = 30;

export class Regex {
  /** How many groups it has. */
  readonly groups: number;
  /** The numbers of its named groups. */
  readonly names: ReadonlyMap<string, number>;
  /** What GNU grep would warn of. */
  readonly warnings: readonly string[];
  /** Whether the C library would match it byte by byte, even in UTF-8. */
  readonly readsBytes: boolean;
  private readonly tree: Node;
  private readonly rules: Rules;
  private readonly steps: Steps;
  private readonly anchored: boolean;
  private readonly exact: string | undefined;
  private readonly scouting: Scout | undefined;
  /** Whether the automaton only rules texts out, and the backtracker decides. */
  private readonly backtracks: boolean;
  private readonly doubts: Doubt[];
  private readonly hasLooseBrace: boolean;
  /** Of two ways to make the same match, the C library takes one that does not end in an assertion. */
  private readonly prefersPlainEnd: boolean;
  private readonly forward: Program;
  private tester: Automaton | undefined;
  private endFinder: Automaton | undefined;
  private startFinder: Automaton | undefined;
  private groupFinder: Backtracker | undefined;

  /** Several patterns match where any of them does, as with `grep -e A -e B`. Their groups are numbered apart. */
  constructor(pattern: string | readonly string[], options: RegexOptions) {
    const patterns = typeof pattern === "string" ? [pattern] : pattern;
    ({ tree: this.tree, groups: this.groups, names: this.names, warnings: this.warnings } = parse(patterns, options));
    this.rules = rulesOf(options);
    this.steps = new Steps(options.pace);
    this.anchored = isAnchored(this.tree);

    this.backtracks = contains(this.tree, (node) => needsBacktracking(node, options));
    this.readsBytes = !options.ignoreCase && !contains(this.tree, needsCharacters);
    this.doubts = doubtsOf(this.tree, patterns, options);
    if (this.rules.longest) checkBackReferences(this.tree);
    this.hasLooseBrace = checkLooseBraces(this.tree);
    this.prefersPlainEnd = this.rules.longest && hasOptionalAssertion(this.tree);
    const hasStrays = contains(this.tree, (node) => node.type === "char" && isStray(node.point));
    this.scouting = hasStrays ? undefined : scoutFor(this.tree);
    this.exact = this.doubts.length > 0 ? undefined : exactText(this.tree);
    this.forward = this.compile("automaton");
  }

  /** Whether it matches anywhere. This is the quickest question. */
  test(text: string): boolean {
    if (this.exact !== undefined) return this.indexOfExact(this.exact, text, 0) >= 0;
    if (!this.begin(text, 0) || !this.mayMatch(text, 0)) return false;
    return !this.backtracks || this.backtrack(text, 0, true) !== undefined;
  }

  /** The first match that begins at `from` or later. `^` and `\b` still see the text before `from`. */
  find(text: string, from = 0): [start: number, end: number] | undefined {
    if (this.hasLooseBrace) throw looseBrace();
    if (this.exact !== undefined) {
      const start = this.indexOfExact(this.exact, text, from);
      return start < 0 ? undefined : [start, start + this.exact.length];
    }
    if (this.backtracks) {
      const [start, end] = this.exec(text, from) ?? [];
      return start === undefined || end === undefined ? undefined : [start, end];
    }
    if (!this.begin(text, from)) return undefined;
    this.endFinder ??= new Automaton(this.forward, this.rules.longest ? "longest" : "first", this.anchored, this.steps);
    const end = this.endFinder.scan(text, from);
    if (end < 0) return undefined;
    if (this.anchored) return [0, end];
    this.startFinder ??= new Automaton(this.compile("reversed automaton"), "longest", true, this.steps, true);
    return [this.startFinder.scanBack(text, end, from), end];
  }

  /** As `find`, followed by the start and end of each group. Both are -1 for a group that took no part. */
  exec(text: string, from = 0): number[] | undefined {
    if (this.backtracks) {
      return this.begin(text, from) && this.mayMatch(text, from) ? this.backtrack(text, from, false) : undefined;
    }
    const found = this.find(text, from);
    return found && this.groups > 0 ? this.backtracker.groupsOf(text, found[0], found[1], this.prefersPlainEnd) : found;
  }

  /**
   * Skips quickly through many lines. No line that ends before the place that it gives holds a match, and -1 says that
   * none does. It gives `from` when it cannot tell.
   */
  scout(text: string, from: number): number {
    if (!this.scouting) return from;
    const at = this.scouting(text, from);
    this.steps.pass(((at < 0 ? text.length : at) - from) >> 2);
    return at;
  }

  private indexOfExact(exact: string, text: string, from: number): number {
    const at = from > text.length ? -1 : text.indexOf(exact, from);
    this.steps.pass(((at < 0 ? text.length : at) - from) >> 2);
    return at;
  }

  /** Starts a match, and says whether it is worth going on. */
  private begin(text: string, from: number): boolean {
    this.steps.begin();
    if (from > text.length || (this.anchored ? from > 0 : this.scout(text, from) < 0)) return false;
    if (from === 0 && this.doubts.length > 0) this.checkDoubts(text);
    return true;
  }

  private checkDoubts(text: string): void {
    this.steps.pass(text.length * this.doubts.length);
    const doubt = this.doubts.find(({ arises }) => arises(text, () => this.mayMatch(text, 0)));
    if (doubt) throw new Refusal(doubt.reason);
  }

  private mayMatch(text: string, from: number): boolean {
    this.tester ??= new Automaton(this.forward, "any", this.anchored, this.steps);
    return this.tester.scan(text, from) >= 0;
  }

  private backtrack(text: string, from: number, any: boolean): number[] | undefined {
    return this.backtracker.search(text, from, this.anchored ? 0 : text.length, any);
  }

  private get backtracker(): Backtracker {
    this.groupFinder ??= new Backtracker(this.compile("backtracker"), this.groups, this.steps);
    return this.groupFinder;
  }

  private compile(purpose: Purpose): Program {
    const program = new Program(this.tree, this.groups, this.rules, purpose);
    this.steps.pass(STEPS_TO_COMPILE_A_CHARACTER * program.operations.length);
    return program;
  }
}

const hasOptionalAssertion = (node: Node): boolean =>
  node.type === "choice" || node.type === "repeat"
    ? contains(node, ({ type }) => type === "assert")
    : childrenOf(node).some(hasOptionalAssertion);

function needsBacktracking(node: Node, { syntax }: RegexOptions): boolean {
  // Perl leaves a loop after an empty turn, which an automaton cannot see.
  if (node.type === "repeat") return syntax === "perl" && node.max === Infinity && canBeEmpty(node.body);
  return node.type === "backReference" || node.type === "look" || node.type === "atomic" || node.type === "keep";
}

/** The text of a group of a match, or of the whole match for 0. Empty for a group that took no part. */
export const groupText = (text: string, match: readonly number[], group: number): string =>
  text.slice(match[2 * group] ?? 0, match[2 * group + 1] ?? 0);
