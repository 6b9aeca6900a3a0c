/** Runs requests side by side, up to a number. Those for one key that overlap are made once: R2 refuses a second write. */
export class Transfers<Result> {
  private readonly underWay = new Map<string, Promise<Result>>();
  private readonly waiting: (() => void)[] = [];

  constructor(private free: number) {}

  run(key: string, request: () => Promise<Result>): Promise<Result> {
    const result = this.underWay.get(key) ?? this.inTurn(request).finally(() => this.underWay.delete(key));
    this.underWay.set(key, result);
    return result;
  }

  private async inTurn(request: () => Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await request();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}
