import { Refusal } from "../../process/src/errors.ts";
import type { Pace } from "../../process/src/pace.ts";

/** About a tenth of a second. */
const MAX_STEPS = 8_000_000;

export const tooCostly = (): Refusal =>
  new Refusal("matching this regular expression takes more steps than this shell allows for one match");

/** The work of one match. Nothing can interrupt a match, so one that would take long is refused. */
export class Steps {
  left = MAX_STEPS;

  constructor(private readonly pace: Pick<Pace, "due"> | undefined) {}

  begin(): void {
    this.left = MAX_STEPS;
  }

  spend(steps: number): void {
    this.pace?.due(steps);
    this.left -= steps;
    if (this.left < 0) throw tooCostly();
  }

  /** Counts a quick pass over text, which the limit on the size of texts bounds already. */
  pass(length: number): void {
    this.pace?.due(length);
  }
}
