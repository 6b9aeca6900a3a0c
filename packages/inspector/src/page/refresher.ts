import { isPassing, pause, RETRY_MS } from "./routes.ts";

const GAP_MS = 150;

/** Runs `work` when asked, one run at a time, and again for as long as the server is away. `work` shows its own errors. */
export class Refresher {
  private wanted = false;
  private running = false;
  private stopped = false;

  constructor(private readonly work: () => Promise<void>) {}

  request(): void {
    this.wanted = true;
    if (!this.running) void this.run();
  }

  stop(): void {
    this.stopped = true;
  }

  private async run(): Promise<void> {
    this.running = true;
    while (this.wanted && !this.stopped) {
      this.wanted = false;
      const retries = await this.work().then(() => false, isPassing);
      this.wanted ||= retries;
      if (this.wanted) await pause(retries ? RETRY_MS : GAP_MS);
    }
    this.running = false;
  }
}
