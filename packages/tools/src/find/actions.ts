/** The actions of `find` that change files or start commands. */

import { isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { isStoredFile } from "../files/attributes.ts";
import { entryPath, lastName, parentOf } from "../files/operands.ts";
import { quoteInLocale } from "../files/quoting-styles.ts";
import { start } from "../system/start.ts";
import { COMMAND_BYTES, commandBytes } from "./command-size.ts";
import type { Primary } from "./syntax.ts";
import type { Test, Visit } from "./visit.ts";

const DELETIONS_AT_ONCE = 1000;

/** The names that one `-exec ... +` has gathered. */
interface Gathered {
  command: string[];
  names: string[];
  bytes: number;
  directory: string | undefined;
}

export class Actions {
  private readonly gathered: Gathered[] = [];
  private readonly deletions: Visit[] = [];

  constructor(private readonly call: Call) {}

  /** Carries out the deletions that are waiting. */
  async settle(): Promise<void> {
    const visits = this.deletions.splice(0);
    if (visits.length === 0) return;
    const results = await this.call.files.writeMany(visits.map(({ path }) => ({ type: "remove", path, what: "file" })));
    for (const [i, result] of results.entries())
      if (result instanceof FileError) this.undeleted(visits[i]?.shown ?? "", result);
  }

  async finish(): Promise<void> {
    await this.settle();
    for (const gathered of this.gathered) await this.runGathered(gathered);
  }

  /** `mayWait` says that nothing but `settle`'s callers could tell that a file is still there. */
  deleter(mayWait: boolean): Test {
    return async (visit) => {
      const { shown, info } = visit;
      if (shown === ".") return true;
      // Removing a stored file does not fail, so many can share a commit.
      if (mayWait && visit.depth > 0 && isFile(info) && info.nlink === 1 && isStoredFile(info)) {
        if (this.deletions.push(visit) >= DELETIONS_AT_ONCE) await this.settle();
        return true;
      }
      await this.settle();
      const failure = await orFailure(this.call.files.remove(entryPath(this.call, shown), "either"));
      if (failure) this.undeleted(shown, failure);
      return !failure;
    };
  }

  executor({ name, values }: Primary): Test {
    const inPlace = name === "-execdir";
    const relative = this.call.process.env
      .get("PATH")
      ?.split(":")
      .find((directory) => !directory.startsWith("/"));
    if (inPlace && relative !== undefined) {
      throw new ToolError(
        `The relative path ${quoteWord(relative)} is included in the PATH environment variable, which is insecure in combination with the -execdir action of find.`,
      );
    }
    const placeOf = ({ shown }: Visit): [word: string, directory: string | undefined] => {
      if (!inPlace) return [shown, undefined];
      const last = lastName(shown);
      return last === "/" ? [last, last] : [`./${last}${shown.endsWith("/") ? "/" : ""}`, parentOf(shown)];
    };
    if (values.at(-1) === ";") {
      return async (visit) => {
        const [word, directory] = placeOf(visit);
        return this.run(
          values.slice(0, -1).map((value) => value.replaceAll("{}", () => word)),
          directory,
        );
      };
    }
    const command = values.slice(0, -2);
    const room = COMMAND_BYTES - commandBytes(command);
    const gathered: Gathered = { command, names: [], bytes: 0, directory: undefined };
    this.gathered.push(gathered);
    return async (visit) => {
      const [word, directory] = placeOf(visit);
      const bytes = commandBytes([word]);
      if (directory !== gathered.directory || gathered.bytes + bytes > room) await this.runGathered(gathered);
      gathered.names.push(word);
      gathered.bytes += bytes;
      gathered.directory = directory;
      return true;
    };
  }

  /** `-execdir ... +` runs whenever the walk enters or leaves a directory. */
  async changeDirectory(): Promise<void> {
    for (const gathered of this.gathered) if (gathered.directory !== undefined) await this.runGathered(gathered);
  }

  private async runGathered(gathered: Gathered): Promise<void> {
    const names = gathered.names.splice(0);
    gathered.bytes = 0;
    if (names.length > 0 && !(await this.run([...gathered.command, ...names], gathered.directory)))
      this.call.exitCode = 1;
  }

  private async run(argv: string[], directory: string | undefined): Promise<boolean> {
    const { call } = this;
    await this.settle();
    const cwd = directory === undefined ? call.process.cwd : await call.files.realpath(call.path(directory));
    return (await start(call, argv, { cwd })) === 0;
  }

  private undeleted(shown: string, { reason }: FileError): void {
    this.call.fail(`cannot delete ${quoteInLocale(this.call, shown)}: ${reason}`);
  }
}
