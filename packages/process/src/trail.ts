const SHOWN = 8;
const MAX_LENGTH = 80;

const shortened = (text: string): string => {
  const [line = ""] = text.split("\n", 1);
  return line.length > MAX_LENGTH || line.length < text.length ? `${line.slice(0, MAX_LENGTH)}...` : line;
};

/** The commands that have started, so that a script that stops half way can say what not to run again. */
export class Trail {
  private readonly first: string[] = [];
  private latest = "";
  private count = 0;

  add(command: string): void {
    if (this.count++ < SHOWN) this.first.push(command);
    this.latest = command;
  }

  /** The latest command is the one that stopped, or one beside it in a pipeline. */
  describe(): string {
    const before = this.first.slice(0, this.count - 1);
    if (before.length === 0) return "Nothing had run before it.";
    const more = this.count - 1 - before.length;
    return [
      `Before \`${shortened(this.latest)}\`, these had already run, and what they changed is kept:`,
      ...before.map((command) => `  ${shortened(command)}`),
      ...(more > 0 ? [`  and ${more} more`] : []),
    ].join("\n");
  }
}
