import { asBuffer, linesOf, quotePath } from "./bytes.ts";
import { fatal, unsupported } from "./errors.ts";
import { personFor } from "./identity.ts";
import type { Invocation } from "./invocation.ts";
import { Config, ConfigText } from "./store/config.ts";
import type { Disk } from "./store/disk.ts";
import { EMPTY_TREE, type Oid, personText } from "./store/formats.ts";
import { Index, parseIndex } from "./store/index-file.ts";
import { checkHooks, checkSettings, checkState, findLayout, type Layout, readConfig } from "./store/layout.ts";
import { Objects } from "./store/objects.ts";
import { HEADS, Refs } from "./store/refs.ts";
import { Transaction } from "./store/transaction.ts";

export interface Head {
  /** The branch's full name, or "HEAD" when it is detached. */
  name: string;
  branch: string | undefined;
  oid: Oid | undefined;
  tree: Oid;
}

export class Repository {
  readonly disk: Disk;
  readonly objects: Objects;
  readonly refs: Refs;
  /** Where git runs, from the top of the working tree. It is empty or ends in a slash. */
  readonly prefix: string;
  /** What `save` will do. */
  changes: Transaction;
  private editedConfig: ConfigText | undefined;
  private quotesHighBytes: boolean | undefined;

  private constructor(
    readonly git: Invocation,
    readonly layout: Layout,
    readonly config: Config,
  ) {
    const { gitDir, root } = layout;
    this.disk = git.disk;
    this.objects = new Objects(git.disk, `${gitDir}/objects`);
    const logger = (): string => personText(personFor(git, config, "committer", false));
    const keepsLogs = config.flag("core.logallrefupdates", !config.flag("core.bare"));
    this.refs = new Refs(git.disk, gitDir, keepsLogs ? logger : undefined);
    this.prefix = root && git.cwd.startsWith(`${root}/`) ? `${git.cwd.slice(root.length + 1)}/` : "";
    this.changes = new Transaction(git.disk, gitDir);
  }

  /** Refuses a repository in which no subcommand could be trusted. */
  static async at(git: Invocation, layout: Layout): Promise<Repository> {
    const own = await readConfig(git.disk, `${layout.gitDir}/config`, git.home);
    const config = new Config([...git.userConfig.entries, ...own.entries, ...git.overrides]);
    checkSettings(config, ["always"]);
    const repo = new Repository(git, config.flag("core.bare") ? { ...layout, root: undefined } : layout, config);
    if (await repo.read("objects/info/alternates")) throw unsupported("a repository that borrows objects");
    repo.objects.shallow = new Set(linesOf((await repo.read("shallow")) ?? ""));
    return repo;
  }

  /** The repository that git runs in, if the subcommand can be trusted there. */
  static async open(git: Invocation): Promise<Repository> {
    const layout = await findLayout(git.disk, git.cwd);
    if (!layout) throw fatal("not a git repository (or any of the parent directories): .git");
    const repo = await Repository.at(git, layout);
    const { concerns, hooks } = git.line;
    checkSettings(repo.config, concerns);
    checkState(layout, concerns);
    await checkHooks(git.disk, layout, repo.config, hooks, git.home);
    return repo;
  }

  get root(): string {
    if (this.layout.root === undefined) throw fatal("this operation must be run in a work tree");
    return this.layout.root;
  }

  /** A file in `.git`. */
  async read(name: string): Promise<string | undefined> {
    const known = name.includes("/") || this.layout.names.has(name);
    return known ? this.disk.readText(`${this.layout.gitDir}/${name}`) : undefined;
  }

  async readIndex(): Promise<Index> {
    const path = `${this.layout.gitDir}/index`;
    // The time is taken first: one that is too early only makes more files count as doubtful.
    const info = await this.disk.stat(path);
    const bytes = info && (await this.disk.read(path));
    return bytes ? parseIndex(asBuffer(bytes), info.mtimeMs, this.disk) : new Index();
  }

  async head(): Promise<Head> {
    const { name, oid } = await this.refs.resolve("HEAD");
    const tree = oid ? (await this.objects.commit(oid)).tree : EMPTY_TREE;
    return { name, oid, tree, branch: name.startsWith(HEADS) ? name.slice(HEADS.length) : undefined };
  }

  /** What is done to it is written by `save`. */
  async configText(): Promise<ConfigText> {
    if (!this.editedConfig) {
      const text = await this.read("config");
      this.changes.lock("config", text);
      this.editedConfig = new ConfigText(text ?? "", ".git/config");
    }
    return this.editedConfig;
  }

  /** Stores the new objects, and then makes all of `changes` at once. */
  async save(): Promise<void> {
    if (this.editedConfig) this.changes.write("config", this.editedConfig.text);
    await this.objects.flush();
    await this.changes.commit();
    this.git.isHalfDone = false;
    this.refs.settle();
    this.changes = new Transaction(this.disk, this.layout.gitDir);
    this.editedConfig = undefined;
  }

  abbreviate(oid: Oid, length?: number): Promise<string> {
    const configured = this.config.get("core.abbrev") ?? "auto";
    const least = length ?? (configured === "auto" ? undefined : Number(configured) || 40);
    return this.objects.abbreviate(oid, least === undefined ? least : Math.max(4, least));
  }

  quote(path: string): string {
    this.quotesHighBytes ??= this.config.flag("core.quotepath", true);
    return quotePath(path, this.quotesHighBytes);
  }
}
