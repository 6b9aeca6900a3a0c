/**
 * Says which of a side's lines are the base's. Where lines repeat, as braces and blank ones do, many answers are equally
 * short, and they merge to different texts. So it is git's answer, from the same code as the worker shell's `git`.
 */
import { pause } from "../../../core/src/pacing.ts";
import { markEdits } from "../../../git/src/diff/marks.ts";

/** In the units of a pacer. These are about 20 ms, and about ten seconds. */
const WORK_PER_TURN = 2_000_000;
const MAX_WORK = 500 * WORK_PER_TURN;

class TooMuchWork extends Error {}

/** For each line, its index in the base, or its text if it is new. Undefined if finding out would take too long. */
export async function align(base: string[], side: string[]): Promise<(number | string)[] | undefined> {
  const numbers = new Map<string, number>();
  const [a, b] = [base, side].map((lines) =>
    Int32Array.from(lines, (line) => numbers.get(line) ?? numbers.set(line, numbers.size).size - 1),
  ) as [Int32Array, Int32Array];
  let [work, nextRest] = [0, WORK_PER_TURN];
  const due = (units: number): boolean => {
    work += units;
    return work > nextRest;
  };
  const rest = (): Promise<void> => {
    nextRest = work + WORK_PER_TURN;
    return work > MAX_WORK ? Promise.reject(new TooMuchWork()) : pause();
  };
  try {
    const [deleted, inserted] = await markEdits(a, b, { due, rest }, "histogram");
    let at = 0;
    return side.map((line, i) => {
      if (inserted[i]) return line;
      while (deleted[at]) at++;
      return at++;
    });
  } catch (error) {
    if (error instanceof TooMuchWork) return undefined;
    throw error;
  }
}
