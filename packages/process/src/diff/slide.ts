import type { Pacer } from "./lines.ts";

/** A run of changed lines, possibly empty. There is one before each unchanged line, and one at the end. */
class Run {
  start = 0;
  end = 0;

  constructor(private readonly changed: Uint8Array) {
    this.grow();
  }

  get size(): number {
    return this.end - this.start;
  }

  next(): void {
    this.start = ++this.end;
    this.grow();
  }

  previous(): void {
    this.end = --this.start;
    this.grow();
  }

  /** Moves the run a line down or up, and takes in any run that it then touches. */
  shift(down: boolean): void {
    this.changed[down ? this.start++ : --this.end] = 0;
    this.changed[down ? this.end++ : --this.start] = 1;
    this.grow();
  }

  private grow(): void {
    while (this.start > 0 && this.changed[this.start - 1]) this.start--;
    while (this.end < this.changed.length && this.changed[this.end]) this.end++;
  }
}

/**
 * A run of changes that ends with the line that comes before it could as well stand a line higher. This joins runs
 * that can reach each other. It leaves each as low as it goes, or at the lowest place that faces a change in the other file.
 */
export async function slideRuns(
  lines: Int32Array,
  changed: Uint8Array,
  otherChanged: Uint8Array,
  pacer: Pacer,
): Promise<void> {
  const [run, facing] = [new Run(changed), new Run(otherChanged)];
  const up = (): void => {
    run.shift(false);
    facing.previous();
  };
  for (; run.start < lines.length; run.next(), facing.next()) {
    let faces: number | undefined;
    for (let size = 0; size !== run.size; ) {
      size = run.size;
      while (run.start > 0 && lines[run.start - 1] === lines[run.end - 1]) up();
      const highest = run.end;
      faces = facing.size > 0 ? run.end : undefined;
      while (run.end < lines.length && lines[run.start] === lines[run.end]) {
        run.shift(true);
        facing.next();
        if (facing.size > 0) faces = run.end;
      }
      if (pacer.due(10 + 4 * (run.end - highest))) await pacer.rest();
    }
    while (faces !== undefined && run.end > faces) up();
  }
}
