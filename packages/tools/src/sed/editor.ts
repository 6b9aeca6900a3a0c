/** Runs a script over the input. The loop awaits only where it must, since even an idle `await` costs more than a line. */
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { Capture } from "../../../process/src/files/capture.ts";
import { fromWord, toWord } from "../../../process/src/line-reader.ts";
import type { Regex } from "../../../regex/src/index.ts";
import { Appendices } from "./appendices.ts";
import type { Action, Pattern, Substitution } from "./commands.ts";
import { rejoin } from "./escapes.ts";
import type { Input } from "./input.ts";
import type { Outputs } from "./outputs.ts";
import { checkSize, findFor, Listing, Substituting, slices, transliterate } from "./rewriting.ts";
import type { Script } from "./script.ts";
import { type Position, Selection } from "./selection.ts";

export interface Settings {
  quiet: boolean;
  /** For `l`. */
  width: number;
}

/** Places to go on from, other than the index of a command. */
const NEXT_COMMAND = -1;
const NEXT_CYCLE = -2;
const QUIT = -3;
type Flow = number;

const UNITS_PER_COMMAND = 8;
const UNITS_PER_CHARACTER = 5;

export class Editor implements Position {
  lineNumber = 0;
  private text = "";
  private hold = "";
  /** Whether each space came from a line that had its separator. */
  private ended = true;
  private holdEnded = true;
  private replaced = false;
  private lastPattern: Pattern | undefined;
  private exitCode = 0;
  private readonly appendices: Appendices;
  private readonly selections: Selection[];

  constructor(
    private readonly call: Call,
    script: Script,
    private readonly input: Input,
    private readonly outputs: Outputs,
    private readonly settings: Settings,
  ) {
    this.selections = script.commands.map((command) => new Selection(command));
    this.appendices = new Appendices(call, outputs);
    input.onSeparateFile = async () => {
      [this.lineNumber, this.hold] = [0, ""];
      await this.appendices.closeSources();
      for (const selection of this.selections) selection.reset();
    };
  }

  get isLast(): boolean | undefined {
    return this.input.isLast;
  }

  matches(pattern: Pattern | undefined): boolean {
    return this.regexOf(pattern).test(this.text);
  }

  /** Resolves to the exit code that `q` or `Q` gave, or 0. */
  async run(): Promise<number> {
    try {
      await this.cycles();
      await this.input.finishFile();
      return this.exitCode;
    } finally {
      await this.appendices.closeSources();
    }
  }

  private async cycles(): Promise<void> {
    const { input, selections } = this;
    while (input.lines?.ready || (await input.advance())) {
      this.text = this.takeLine();
      let flow: Flow = 0;
      while (flow >= 0) {
        if (this.outputs.due(UNITS_PER_COMMAND)) await this.outputs.rest();
        const selection: Selection | undefined = selections[flow];
        if (!selection) {
          this.autoprint();
          break;
        }
        const { negated, action } = selection.command;
        const selected = selection.selects(this);
        if (selected === undefined) await input.lookAhead();
        else if (selected === negated) flow = action.name === "{" ? action.target : flow + 1;
        else {
          const done: Flow | Promise<Flow> = this.perform(action, selection);
          const next: Flow = typeof done === "number" ? done : await done;
          flow = next === NEXT_COMMAND ? flow + 1 : next;
        }
      }
      if (flow === QUIT) return;
      if (!this.appendices.isEmpty) await this.appendices.write();
    }
  }

  private takeLine(): string {
    const { lines } = this.input;
    const line = lines?.take() ?? "";
    this.ended = lines?.ended ?? true;
    this.lineNumber++;
    this.replaced = false;
    return line;
  }

  private autoprint(): void {
    if (!this.settings.quiet) this.outputs.main.line(this.text, this.ended);
  }

  private regexOf(pattern: Pattern | undefined): Regex {
    this.lastPattern = pattern ?? this.lastPattern;
    if (!this.lastPattern) throw new ToolError("-e expression #1, char 0: no previous regular expression");
    // The text may be in many pieces still, which a match first has to join.
    this.call.due(this.text.length >> 4);
    return this.lastPattern.regex;
  }

  private perform(action: Action, selection: Selection): Flow | Promise<Flow> {
    const { outputs, text } = this;
    const { separator, charset } = outputs;
    switch (action.name) {
      case "s":
        return this.substitute(action.substitution);
      case "{":
        break;
      case "b":
        return action.target;
      case "t":
      case "T": {
        const jumps = this.replaced === (action.name === "t");
        this.replaced = false;
        return jumps ? action.target : NEXT_COMMAND;
      }
      case "a":
      case "r":
        this.appendices.add(action);
        break;
      case "i":
      case "c":
        if (action.text && (action.name === "i" || !selection.isWithinRange))
          outputs.main.line(action.text.slice(0, -1));
        return action.name === "i" ? NEXT_COMMAND : NEXT_CYCLE;
      case "d":
        return NEXT_CYCLE;
      case "D": {
        const end = this.firstLineEnd();
        this.text = text.slice(end + 1);
        return end < 0 ? NEXT_CYCLE : 0;
      }
      case "p":
      case "w":
        (action.name === "w" ? outputs.of(action.file) : outputs.main)?.line(text, this.ended);
        break;
      case "P":
      case "W": {
        const end = this.firstLineEnd();
        const output = action.name === "W" ? outputs.of(action.file) : outputs.main;
        output?.line(end < 0 ? text : text.slice(0, end), end >= 0 || this.ended);
        break;
      }
      case "n":
      case "N":
        return this.isLast === false && this.appendices.isEmpty
          ? this.nextLine(action.name)
          : this.awaitLine(action.name);
      case "g":
        [this.text, this.ended] = [this.hold, this.holdEnded];
        break;
      case "G":
        [this.text, this.ended] = [checkSize(text + separator + this.hold), this.holdEnded];
        break;
      case "h":
        [this.hold, this.holdEnded] = [text, this.ended];
        break;
      case "H":
        [this.hold, this.holdEnded] = [checkSize(this.hold + separator + text), this.ended];
        break;
      case "x":
        [this.text, this.ended, this.hold, this.holdEnded] = [this.hold, this.holdEnded, text, this.ended];
        break;
      case "z":
        this.text = "";
        break;
      case "=":
        outputs.main.line(String(this.lineNumber));
        break;
      case "F":
        outputs.main.line(fromWord(this.input.name, charset));
        break;
      default:
        return this.performSlowly(action);
    }
    return NEXT_COMMAND;
  }

  private async performSlowly(action: Action): Promise<Flow> {
    const { outputs, settings } = this;
    if (action.name === "q" || action.name === "Q") {
      this.exitCode = (action.number ?? 0) % 256;
      if (action.name === "q") {
        this.autoprint();
        await this.appendices.write();
        outputs.main.write("");
      }
      return QUIT;
    }
    if (action.name === "y") {
      let text = "";
      await this.bySlices((slice) => {
        text += transliterate(slice, action.map);
      });
      this.text = rejoin(text, outputs.charset);
    } else if (action.name === "l") {
      const listing = new Listing(action.number ?? settings.width, outputs.charset, outputs.separator);
      await this.bySlices((slice) => outputs.main.write(listing.show(slice)));
      outputs.main.write(`$${outputs.separator}`);
    } else if (action.name === "e") {
      if (action.text) outputs.main.write(await this.evaluate(action.text.slice(0, -1)));
      else await this.evaluateText();
    } else if (action.name === "0r") await this.appendices.copy(action.file);
    else if (action.name === "R") await this.appendices.addLineOf(action.file);
    return NEXT_COMMAND;
  }

  private async bySlices(work: (slice: string) => void): Promise<void> {
    for (const slice of slices(this.text)) {
      work(slice);
      if (this.outputs.due(UNITS_PER_CHARACTER * slice.length)) await this.outputs.rest();
    }
  }

  private firstLineEnd(): number {
    this.call.due(this.text.length >> 4);
    return this.text.indexOf(this.outputs.separator);
  }

  private nextLine(name: "n" | "N", printed = false): Flow {
    if (name === "n" && !printed) this.autoprint();
    this.text = name === "n" ? this.takeLine() : checkSize(this.text + this.outputs.separator + this.takeLine());
    return NEXT_COMMAND;
  }

  private async awaitLine(name: "n" | "N"): Promise<Flow> {
    if (this.isLast === undefined) await this.input.lookAhead();
    if (name === "n" || this.isLast) this.autoprint();
    if (this.isLast) return NEXT_CYCLE;
    await this.appendices.write();
    return this.nextLine(name, true);
  }

  private substitute(substitution: Substitution): Flow | Promise<Flow> {
    const regex = this.regexOf(substitution.pattern);
    const { highestGroup } = substitution.replacement;
    if (highestGroup > regex.groups && this.lastPattern?.isAddress) {
      throw new ToolError(`-e expression #1, char 0: invalid reference \\${highestGroup} on \`s' command's RHS`);
    }
    const match = findFor(substitution, regex, this.text, 0);
    if (!match) return NEXT_COMMAND;
    const work = new Substituting(substitution, regex, this.text, match, this.outputs.charset.bytes);
    if (substitution.evaluates || !work.advance(this.call.machine.pace))
      return this.substituteSlowly(substitution, work);
    if (this.adopt(substitution, work.text)) this.report(substitution);
    return NEXT_COMMAND;
  }

  private async substituteSlowly(substitution: Substitution, work: Substituting): Promise<Flow> {
    do await this.outputs.rest();
    while (!work.advance(this.call.machine.pace));
    if (!this.adopt(substitution, work.text)) return NEXT_COMMAND;
    if (substitution.evaluates) await this.evaluateText();
    this.report(substitution);
    return NEXT_COMMAND;
  }

  private adopt({ printsBefore }: Substitution, text: string | undefined): boolean {
    if (text === undefined) return false;
    this.text = rejoin(checkSize(text), this.outputs.charset);
    this.replaced = true;
    if (printsBefore) this.outputs.main.line(this.text, this.ended);
    return true;
  }

  private report({ printsAfter, file }: Substitution): void {
    if (printsAfter) this.outputs.main.line(this.text, this.ended);
    if (file !== undefined) this.outputs.of(file)?.line(this.text, this.ended);
  }

  /** What a shell command prints. */
  private async evaluate(command: string): Promise<string> {
    const { call } = this;
    const { charset } = this.outputs;
    const capture = new Capture();
    const [script = ""] = toWord(command, charset).split("\0");
    await this.outputs.flush();
    await this.outputs.edits.store();
    await call.spawn(["/bin/sh", "-c", script], { descriptors: new Map(call.process.descriptors).set(1, capture) });
    return charset.decode(capture.bytes);
  }

  private async evaluateText(): Promise<void> {
    const printed = await this.evaluate(this.text);
    this.text = printed.endsWith(this.outputs.separator) ? printed.slice(0, -1) : printed;
  }
}
