/** What .gitignore and its like say about a path. */
import { isDirectory } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import type { Entry } from "../../../process/src/protocol.ts";
import { GlobList } from "./globs.ts";

/** Any file of an earlier kind outranks all of a later one. */
const KINDS = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];
const FIRST_OF_GIT = 2;
const UNITS_PER_RULE = 5;

/** The ignore files that hold in a directory. */
export interface Scope {
  /** For each kind, the nearest first. `skip` is how much of a path lies above the file. */
  lists: { list: GlobList; skip: number }[][];
  inRepository: boolean;
}

export class IgnoreFiles {
  private readonly wanted: boolean[];
  private readonly named: GlobList[] = [];
  private global: GlobList | undefined;

  constructor(
    private readonly call: Call,
    private readonly enabled: boolean,
  ) {
    const { args } = call;
    const [dot, git] = [enabled && !args.has("no-ignore-dot"), enabled && !args.has("no-ignore-vcs")];
    this.wanted = [dot, dot, git, git && !args.has("no-ignore-exclude")];
  }

  async readNamed(): Promise<void> {
    const { call } = this;
    for (const name of call.args.has("no-ignore-files") ? [] : call.args.values("ignore-file")) {
      const text = await orFailure(call.readText(name));
      if (text instanceof FileError) call.warn(`${name}: ${text.reason}`);
      else this.named.unshift(await this.parse(name, text));
    }
  }

  /** The scope that a search starts in. `path` has no symlink in it. */
  async above(path: string): Promise<Scope> {
    const [parent] = splitPath(path);
    if (parent === "/" || !this.enabled) {
      return { lists: KINDS.map(() => []), inRepository: this.call.args.has("no-require-git") };
    }
    const scope = await this.within(await this.above(parent), parent, await this.call.files.list(parent));
    return this.call.args.has("no-ignore-parent") ? { ...scope, lists: KINDS.map(() => []) } : scope;
  }

  async within(outer: Scope, path: string, entries: Entry[]): Promise<Scope> {
    const dotted = entries.filter(({ name }) => name.startsWith("."));
    const git = dotted.find(({ name }) => name === ".git" || name === ".jj");
    const startsRepository = git !== undefined && !this.call.args.has("no-require-git");
    const inRepository = outer.inRepository || startsRepository;
    const lists: Scope["lists"] = [];
    for (const [kind, name] of KINDS.entries()) {
      const inherited = kind >= FIRST_OF_GIT && startsRepository ? [] : (outer.lists[kind] ?? []);
      const present = name.includes("/") ? git && isDirectory(git) : dotted.some((entry) => entry.name === name);
      const applies = present && this.wanted[kind] && (kind < FIRST_OF_GIT || inRepository);
      const list = applies && (await this.read(joinPath(path, name)));
      lists.push(list ? [{ list, skip: joinPath(path, "").length }, ...inherited] : inherited);
    }
    if (inRepository && this.wanted[FIRST_OF_GIT] && !this.call.args.has("no-ignore-global")) {
      this.global ??= await this.readGlobal();
    }
    return { lists, inRepository };
  }

  /** True if it is ignored, and false if a rule with `!` lets it in. `relative` is from the working directory. */
  judge(scope: Scope, path: string, relative: string, isDirectory: boolean): boolean | undefined {
    const ask = (list: GlobList, within: string): boolean | undefined => {
      this.call.due(UNITS_PER_RULE * list.rules.length);
      return list.judge(within, isDirectory);
    };
    let verdict: boolean | undefined;
    for (const lists of scope.lists) for (const { list, skip } of lists) verdict ??= ask(list, path.slice(skip));
    if (this.global && scope.inRepository) verdict ??= ask(this.global, relative);
    for (const list of this.named) verdict ??= ask(list, relative);
    return verdict;
  }

  private async readGlobal(): Promise<GlobList> {
    const { env } = this.call.process;
    const home = env.get("HOME") ?? "";
    const settings = `${env.get("XDG_CONFIG_HOME") || `${home}/.config`}/git`;
    let path: string | undefined;
    for (const name of [`${home}/.gitconfig`, `${settings}/config`]) {
      const text = await orFailure(this.call.readText(name));
      if (typeof text === "string") path ??= /^[ \t]*excludesfile[ \t]*=[ \t]*"?([^\s"]+)/im.exec(text)?.[1];
    }
    return this.read(path?.replace("~", home) ?? `${settings}/ignore`);
  }

  private async read(path: string): Promise<GlobList> {
    const text = await orFailure(this.call.readText(path));
    return this.parse(path, typeof text === "string" ? text : "");
  }

  private async parse(name: string, text: string): Promise<GlobList> {
    const list = new GlobList();
    for (const line of text.replace(/^\ufeff/, "").split("\n")) {
      try {
        list.add(line);
      } catch (error) {
        throw error instanceof ToolError ? new Refusal(`${name}: this shell cannot read the line ${line}`) : error;
      }
      if (this.call.due(200 + 10 * line.length)) await this.call.rest();
    }
    return list;
  }
}
