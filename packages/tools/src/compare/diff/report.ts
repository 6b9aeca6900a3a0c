import type { Call } from "../../../../process/src/call.ts";
import type { Change, Lines } from "../../../../process/src/diff/index.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { encodeText, fromLatin1, toLatin1 } from "../../../../process/src/text.ts";
import type { Settings } from "./settings.ts";

export interface Difference extends Change {
  /** All of its lines are of a kind that -B or -I ignores. */
  ignored: boolean;
}

export const Color = { header: "1", position: "36", old: "31", new: "32" } as const;
const GATHERED = 32_768;

export const asBytes = (text: string): string => toLatin1(encodeText(text));

export function spaces(count: number): string {
  if (count > MAX_DATA_BYTES) throw tooLarge("a line");
  return " ".repeat(Math.max(0, count));
}

/** What is printed about one pair of files. Its text has a character for each byte. */
export class Report {
  private text = "";

  constructor(
    readonly call: Call,
    readonly settings: Settings,
    readonly before: Lines,
    readonly after: Lines,
  ) {}

  /** Says whether to call `rest`. */
  add(text: string): boolean {
    this.text += text;
    return this.text.length >= GATHERED;
  }

  async rest(): Promise<void> {
    const { call, text } = this;
    this.text = "";
    call.print(fromLatin1(text));
    if (call.due(4 * text.length)) await call.rest();
  }

  paint(color: string | undefined, text: string): string {
    return color && this.settings.color ? `\x1b[${color}m${text}\x1b[0m` : text;
  }

  /** Prints lines behind their marks. With `tight`, as in a unified diff, no space follows the mark. */
  async lines(lines: Lines, start: number, end: number, mark: string, color?: string, tight = false): Promise<void> {
    const { args } = this.call;
    const [bareIfEmpty, expand] = [args.has("suppress-blank-empty"), args.has("t")];
    const lead = args.has("T") ? `${tight ? mark.trim() : mark}\t` : tight ? mark : `${mark} `;
    for (let at = start; at < end; at++) {
      const line = lines.latin1(at);
      const whole = line.endsWith("\n");
      let text = whole ? line.slice(0, -1) : line;
      if (expand) text = await this.expanded(text, tight ? "" : lead);
      const shown = this.paint(color, (bareIfEmpty && line === "\n" ? mark.trim() : lead) + text);
      if (this.add(whole ? `${shown}\n` : `${shown}\n\\ No newline at end of file\n`)) await this.rest();
    }
  }

  /** Tabs become spaces. As in GNU's, only printable ASCII takes a column, and the mark repeats after a return. */
  async expanded(text: string, lead: string): Promise<string> {
    const { tabSize } = this.settings;
    let [result, column] = ["", 0];
    for (let at = 0; at < text.length; at++) {
      let next = text.charAt(at);
      if (next === "\t") next = spaces(tabSize - (column % tabSize));
      if (next === "\r") [next, column] = [at + 1 < text.length ? next + lead : next, 0];
      else if (next === "\b") [next, column] = column > 0 ? [next, column - 1] : ["", 0];
      else if (next >= " " && next <= "~") column += next.length;
      result += next;
      if (result.length > MAX_DATA_BYTES) throw tooLarge("a line");
      if (this.call.due(5)) await this.call.rest();
    }
    return result;
  }
}
