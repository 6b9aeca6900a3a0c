/** Runs `find`: it turns the expression into one test, and walks the trees with it. */

import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { inodeKey } from "../../../process/src/files/file-info.ts";
import { joinPath } from "../../../process/src/paths.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { zoneOf } from "../../../process/src/time/index.ts";
import { lastName } from "../files/operands.ts";
import { quoteInLocale } from "../files/quoting-styles.ts";
import { Actions } from "./actions.ts";
import { type FormatPart, formatPart, longLines, parseFormat } from "./formats.ts";
import { refuseLinkLoops } from "./link-loops.ts";
import { type Command, type Expression, GLOBAL_OPTIONS, OUTPUTS, type Primary, parseCommand } from "./syntax.ts";
import { statFollowing, syntaxOf, Tests } from "./tests.ts";
import type { Test, Visit } from "./visit.ts";

const UNITS_PER_VISIT = 60;
const UNITS_PER_TEST = 10;

/** Ends the walk. */
class Quit extends Error {}

export async function search(call: Call): Promise<void> {
  const search = new Search(call, parseCommand(call.args.operands));
  await search.run(await search.compile());
}

/** Runs `tests` from `first` on, until one gives `decisive`. With none that is decisive, the last one's answer counts. */
function inTurn(tests: Test[], decisive: boolean | undefined, visit: Visit, first = 0): ReturnType<Test> {
  for (let i = first; ; i++) {
    const answer = tests[i]?.(visit) ?? true;
    if (i >= tests.length - 1 || answer === decisive) return answer;
    if (typeof answer !== "boolean")
      return answer.then((late) => (late === decisive ? late : inTurn(tests, decisive, visit, i + 1)));
  }
}

class Search {
  private readonly actions: Actions;
  private readonly tests: Tests;
  private readonly names: Set<string>;
  private minDepth = 0;
  private maxDepth = Infinity;
  private readonly childrenFirst: boolean;
  private readonly staysOnDevice: boolean;
  /** The directories that the walk is in, by `inodeKey`. */
  private readonly above = new Map<string, string>();

  constructor(
    private readonly call: Call,
    private readonly command: Command,
  ) {
    this.actions = new Actions(call);
    this.tests = new Tests(call, command, () => this.actions.settle());
    this.names = new Set(command.primaries.map(({ name }) => name));
    this.childrenFirst = this.uses("-depth", "-d", "-delete");
    this.staysOnDevice = this.uses("-xdev", "-mount");
  }

  async compile(): Promise<Test> {
    const test = await this.testOf(this.command.expression);
    if (this.uses("-delete") && this.uses("-prune") && !this.uses("-depth", "-d")) {
      throw new ToolError(
        "The -delete action automatically turns on -depth, but -prune does nothing when -depth is in effect.  If you want to carry on anyway, just explicitly use the -depth option.",
      );
    }
    await refuseLinkLoops(this.call, this.command, this.maxDepth);
    if (this.uses(...OUTPUTS)) return test;
    const both = [test, this.printer("\n")];
    return (visit) => inTurn(both, false, visit);
  }

  async run(test: Test): Promise<void> {
    const { call, command } = this;
    try {
      for (const start of command.starts) {
        const path = call.path(start);
        const info = await orFailure(statFollowing(call, path, command.links !== "-P"));
        if (info instanceof FileError) this.report(start, info);
        else
          await this.walk(
            test,
            { start, shown: start, path, name: lastName(start), info, depth: 0, isPruned: false },
            info.dev,
          );
        await this.actions.settle();
        await this.actions.changeDirectory();
      }
    } catch (error) {
      if (!(error instanceof Quit)) throw error;
    }
    await this.actions.finish();
  }

  private uses(...names: string[]): boolean {
    return names.some((name) => this.names.has(name));
  }

  private async walk(test: Test, visit: Visit, device: number): Promise<void> {
    const { call, above } = this;
    const { info, shown, depth } = visit;
    const ancestor = isDirectory(info) ? above.get(inodeKey(info)) : undefined;
    if (ancestor !== undefined) {
      return call.fail(
        `File system loop detected; ${quoteInLocale(this.call, shown)} is part of the same file system loop as ${quoteInLocale(this.call, ancestor)}.`,
      );
    }
    if (call.due(UNITS_PER_VISIT)) await call.rest();
    if (!this.childrenFirst) await this.apply(test, visit);
    if (isDirectory(info) && depth < this.maxDepth && !visit.isPruned && (!this.staysOnDevice || info.dev === device)) {
      above.set(inodeKey(info), shown);
      await this.descend(test, visit, device);
      above.delete(inodeKey(info));
    }
    if (this.childrenFirst) await this.apply(test, visit);
  }

  private async descend(test: Test, directory: Visit, device: number): Promise<void> {
    const { call, actions } = this;
    const { start, shown, path, depth } = directory;
    const wantsAll = this.maxDepth === Infinity && !this.uses("-prune", "-quit", "-exec", "-execdir");
    const entries = await orFailure(call.files.list(path, wantsAll));
    if (entries instanceof FileError) return this.report(shown, entries);
    // With -L and -depth, GNU's shows an empty `dir/` as `dir`.
    if (entries.length === 0 && shown.endsWith("/") && this.command.links === "-L") {
      directory.shown = shown.slice(0, -1);
      directory.start = directory.shown;
    }
    const runsInPlace = entries.length > 0 && this.uses("-execdir");
    if (runsInPlace) await actions.changeDirectory();
    const [shownPrefix, pathPrefix] = [joinPath(shown, ""), joinPath(path, "")];
    const units = UNITS_PER_VISIT + UNITS_PER_TEST * this.command.primaries.length;
    for (const info of entries) {
      const { name } = info;
      const visit: Visit = {
        start,
        shown: shownPrefix + name,
        path: pathPrefix + name,
        name,
        info,
        depth: depth + 1,
        isPruned: false,
      };
      if (this.command.links === "-L" && isSymlink(info) && !(await this.follow(visit))) continue;
      const outcome = isDirectory(visit.info) ? this.walk(test, visit, device) : this.apply(test, visit);
      if (typeof outcome !== "boolean") await outcome;
      if (call.due(units)) await call.rest();
    }
    if (runsInPlace) await actions.changeDirectory();
  }

  /** Resolves to whether the link is still to be visited. */
  private async follow(visit: Visit): Promise<boolean> {
    const behind = await this.tests.behind(visit);
    if (!(behind instanceof FileError)) visit.info = behind;
    else if (behind.code !== "ENOENT") this.report(visit.shown, behind);
    return !(behind instanceof FileError && behind.code === "ELOOP");
  }

  private apply(test: Test, visit: Visit): boolean | Promise<unknown> {
    const answer = visit.depth >= this.minDepth && test(visit);
    if (typeof answer === "boolean") return answer;
    return orFailure(answer).then((late) => late instanceof FileError && this.report(visit.shown, late));
  }

  private report(shown: string, { reason }: FileError): void {
    this.call.fail(`${quoteInLocale(this.call, shown)}: ${reason}`);
  }

  private async testOf(expression: Expression): Promise<Test> {
    if (this.call.due(UNITS_PER_VISIT)) await this.call.rest();
    if (expression.kind === "primary") return this.primary(expression);
    if (expression.kind === "not") {
      const test = await this.testOf(expression.part);
      return (visit) => {
        const answer = test(visit);
        return typeof answer === "boolean" ? !answer : answer.then((late) => !late);
      };
    }
    const tests: Test[] = [];
    for (const part of expression.parts) tests.push(await this.testOf(part));
    const decisive = expression.kind === "list" ? undefined : expression.kind === "or";
    return (visit) => inTurn(tests, decisive, visit);
  }

  private async primary(primary: Primary): Promise<Test> {
    const { call, actions, tests } = this;
    const {
      name,
      values: [value = ""],
    } = primary;
    switch (name) {
      case "-print":
        return this.printer("\n");
      case "-print0":
        return this.printer("\0");
      case "-printf":
        return this.formatter(parseFormat(value, (message) => call.warn(message)));
      case "-ls": {
        const lineOf = longLines(zoneOf(call.process.env.get("TZ")));
        return (visit) => this.print(lineOf(visit));
      }
      case "-exec":
      case "-execdir":
        return actions.executor(primary);
      case "-delete":
        return actions.deleter(this.command.links !== "-L" && !this.uses("-follow"));
      case "-prune":
        return (visit) => {
          visit.isPruned = true;
          return true;
        };
      case "-quit":
        return () => Promise.reject(new Quit());
      case "-maxdepth":
      case "-mindepth":
        if (!/^\d+$/.test(value))
          throw new ToolError(`Expected a positive decimal integer argument to ${name}, but got ${quoteWord(value)}`);
        this[name === "-maxdepth" ? "maxDepth" : "minDepth"] = Number(value);
        break;
      case "-regextype":
        tests.syntax = syntaxOf(value);
        break;
      case "-daystart":
        tests.startDaysAtMidnight();
        break;
      case "-follow":
        this.command.links = "-L";
        break;
      default:
        if (!GLOBAL_OPTIONS.includes(name)) return tests.make(primary);
    }
    return () => true;
  }

  private print(text: string): true {
    this.call.print(text);
    return true;
  }

  private printer(end: string): Test {
    return ({ shown }) => this.print(shown + end);
  }

  private formatter(parts: FormatPart[]): Test {
    const { call } = this;
    const zone = zoneOf(call.process.env.get("TZ"));
    const looksBehind = parts.some((part) => typeof part !== "string" && part.letter === "Y");
    return async (visit) => {
      const behind = looksBehind ? await this.tests.behind(visit) : undefined;
      for (const part of parts) {
        call.print(fromLatin1(formatPart(part, visit, zone, behind)));
        if (call.due(UNITS_PER_VISIT)) await call.rest();
      }
      return true;
    };
  }
}
