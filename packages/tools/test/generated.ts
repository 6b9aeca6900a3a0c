/** Compares generated cases with the real tools. */
import { isDeepStrictEqual } from "node:util";
import { type Case, comparable, type Outcome, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

/** The same seed always gives the same choices. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return Math.floor((((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32) * limit);
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  chance(probability: number): boolean {
    return this.below(1_000_000) < probability * 1_000_000;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  /** Runs one of the makers. */
  oneOf<T>(...makers: (() => T)[]): T {
    return this.pick(makers)();
  }

  several<T>(least: number, most: number, make: () => T): T[] {
    return Array.from({ length: this.between(least, most) }, make);
  }
}

export interface Tally {
  equal: number;
  refused: number;
  wrong: number;
  /** The first few of each, to read. */
  mistakes: { seed: number; given: Case; ours: Outcome; real: Outcome }[];
  refusals: { seed: number; given: Case; message: string }[];
}

const EXAMPLES = 10;
const CASES_PER_WORKSPACE = 200;

/**
 * Runs `quick` cases, or `DWS_TEST_CASES` of them, from the seed `DWS_TEST_SEED` on. Each case has a seed of its own, so
 * that one can be run alone. A refusal that came after a file was changed counts as wrong.
 */
export async function compareGenerated(
  quick: number,
  generate: (random: Random) => Case,
  playReal: (given: Case) => Outcome = playOnDisk,
): Promise<Tally> {
  const first = Number(process.env.DWS_TEST_SEED ?? 0);
  const count = Number(process.env.DWS_TEST_CASES ?? quick);
  const tally: Tally = { equal: 0, refused: 0, wrong: 0, mistakes: [], refusals: [] };
  let shell = new TestShell();
  for (let seed = first; seed < first + count; seed++) {
    if ((seed - first + 1) % CASES_PER_WORKSPACE === 0) shell = new TestShell();
    const given = generate(new Random(seed));
    const ours = await shell.play(given);
    if (wasRefused(ours) && isDeepStrictEqual(ours.tree, (await shell.play({ ...given, command: ["tee"] })).tree)) {
      if (++tally.refused <= EXAMPLES) tally.refusals.push({ seed, given, message: ours.stderr });
      continue;
    }
    const real = playReal(given);
    if (isDeepStrictEqual(comparable(ours), comparable(real))) tally.equal++;
    else if (++tally.wrong <= EXAMPLES) tally.mistakes.push({ seed, given, ours, real });
  }
  if (process.env.DWS_TEST_CASES) console.log(`${tally.equal} equal, ${tally.refused} refused, ${tally.wrong} wrong`);
  return tally;
}

export const refusedShare = ({ equal, refused, wrong }: Tally): number => refused / (equal + refused + wrong);
