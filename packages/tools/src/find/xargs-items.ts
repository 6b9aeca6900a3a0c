/** Cuts the input of `xargs` into items. Text here holds one byte in each character. */
import { ToolError } from "../../../process/src/errors.ts";

export interface Item {
  text: string;
  /** For `-L`. A line that ends in a blank goes on in the next. */
  endsLine: boolean;
}

export class InputError extends ToolError {}

function unmatched(quote: string): InputError {
  const kind = quote === "'" ? "single" : "double";
  return new InputError(`unmatched ${kind} quote; by default quotes are special to xargs unless you use the -0 option`);
}

export interface Splitter {
  /** Called with each piece of the input, and then with undefined. */
  add(piece: string | undefined): Generator<Item>;
  /** The length of the item that is not finished. */
  readonly held: number;
}

export class Delimited implements Splitter {
  private text = "";

  constructor(private readonly delimiter: string) {}

  get held(): number {
    return this.text.length;
  }

  *add(piece: string | undefined): Generator<Item> {
    const items = (this.text + (piece ?? (this.text && this.delimiter))).split(this.delimiter);
    this.text = items.pop() ?? "";
    for (const text of items) yield { text, endsLine: true };
  }
}

const isBlank = (character: string): boolean => character === " " || character === "\t";

/** Words with quotes and backslashes, or with `wholeLines` a line for each item. */
export class Quoted implements Splitter {
  private text = "";
  private state: "between" | "word" | "escaped" | '"' | "'" = "between";
  private previous = "";

  constructor(private readonly wholeLines: boolean) {}

  get held(): number {
    return this.text.length;
  }

  *add(piece: string | undefined): Generator<Item> {
    if (piece === undefined && this.text !== "") {
      if (this.state === '"' || this.state === "'") throw unmatched(this.state);
      yield { text: this.text, endsLine: true };
    }
    for (const character of piece ?? "") {
      const { state, previous } = this;
      this.previous = character;
      if (state === "between" && (character === " " || (character >= "\t" && character <= "\r"))) continue;
      if (state === '"' || state === "'") {
        if (character === "\n") throw unmatched(state);
        if (character === state) this.state = "word";
        else this.text += character;
      } else if (state !== "escaped" && (character === "\n" || (isBlank(character) && !this.wholeLines))) {
        const { text } = this;
        [this.text, this.state] = ["", "between"];
        yield { text, endsLine: character === "\n" && !isBlank(previous) };
      } else if (state !== "escaped" && (character === '"' || character === "'" || character === "\\")) {
        this.state = character === "\\" ? "escaped" : character;
      } else {
        this.text += character;
        this.state = "word";
      }
    }
  }
}
