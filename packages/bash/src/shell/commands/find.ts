import { isDirectory, isSymlink } from "../../../../dofs/src/model.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { Expression } from "./find-expression.ts";
import type { Visit } from "./find-format.ts";
import type { Invocation, Tool } from "./tool.ts";

export const find: Tool = {
  usage: `[-HLP] [PATH...] [EXPRESSION]
  options: -maxdepth -mindepth -depth -regextype
  tests: -[i]name -[i]path -[i]regex -lname -type -empty -size -perm -executable -links -inum -samefile
         -[acm]time -[acm]min -newer -newermt -true -false
  actions: -print -print0 -printf -delete -prune -quit -exec -execdir
  operators: ( ) ! -not -a -and -o -or`,
  letters: "",
  long: {},
  prepare: (args) => ["--", ...args],
  async run(call) {
    const words = [...call.operands];
    let links = "-P";
    while (/^-[HLP]$/.test(words[0] ?? "")) links = words.shift() ?? links;
    const count = words.findIndex((word) => /^(-.|[(!]$)/.test(word));
    const starts = words.splice(0, count < 0 ? words.length : count);
    const expression = new Expression(call, words);
    await expression.parse();
    const walk = new Walk(call, expression, links === "-L");
    for (const start of starts.length > 0 ? starts : ["."]) {
      try {
        const path = call.path(start);
        const behind = links !== "-P" || start.endsWith("/") ? await ifPresent(call.fs.info(path, true)) : undefined;
        const info = behind ?? (await call.fs.info(path, false));
        const name = splitPath(start.replace(/\/+$/, ""))[1] || "/";
        await walk.visit({ start, shown: start, path, name, info, depth: 0, pruned: false }, []);
      } catch (error) {
        walk.report(start, error);
      }
    }
    await expression.finish();
    call.exitCode = walk.failed || expression.failed ? 1 : 0;
  },
};

class Walk {
  failed = false;

  constructor(
    private readonly call: Invocation,
    private readonly expression: Expression,
    private readonly follows: boolean,
  ) {}

  report(shown: string, error: unknown): void {
    if (!(error instanceof FileError)) throw error;
    this.failed = true;
    this.call.stderr += `find: '${shown}': ${error.reason}\n`;
  }

  async visit(visit: Visit, above: FileInfo[]): Promise<void> {
    const { expression } = this;
    const { info } = visit;
    if (this.call.context.signal?.aborted) return;
    if (above.some(({ dev, ino }) => ino !== 0 && dev === info.dev && ino === info.ino)) {
      throw new FileError("ELOOP", visit.path);
    }
    if (!expression.depthFirst) await expression.apply(visit);
    if (isDirectory(info) && visit.depth < expression.maxDepth && !visit.pruned && !expression.quit) {
      await this.descend(visit, [...above, info]);
    }
    if (expression.depthFirst) await expression.apply(visit);
  }

  private async descend({ start, shown, path, depth }: Visit, above: FileInfo[]): Promise<void> {
    const { fs } = this.call;
    for (const entry of await fs.entries(path, depth === 0 && this.expression.seesAll)) {
      const { name } = entry;
      const visit: Visit = {
        start,
        shown: joinPath(shown, name),
        path: joinPath(path, name),
        name,
        info: entry,
        depth: depth + 1,
        pruned: false,
      };
      try {
        if (this.follows && isSymlink(entry)) visit.info = (await ifPresent(fs.info(visit.path, true))) ?? entry;
        const outcome = isDirectory(visit.info) ? this.visit(visit, above) : this.expression.apply(visit);
        if (outcome instanceof Promise) await outcome;
      } catch (error) {
        this.report(visit.shown, error);
      }
    }
  }
}
