/** `.gitignore` and `.gitattributes`: patterns in each directory, of which the nearest and last that matches decides. */
import { resolvePath } from "../../../process/src/paths.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { childOf, cut, linesOf, nameOf, parentOf, trim, trimEnd, unquotePath } from "../bytes.ts";
import type { Repository } from "../repository.ts";
import { expandHome } from "../store/layout.ts";

type Matcher = (path: string, isDirectory: boolean) => boolean;
export type ReadFile = (path: string) => Promise<string | undefined>;

function matcherFor(written: string, directory: string): Matcher {
  const onlyDirectories = written.endsWith("/");
  const pattern = onlyDirectories ? written.slice(0, -1) : written;
  const glob = new Glob(pattern.replace(/^\//, ""), { pathname: true, globstar: true });
  const part = pattern.includes("/") ? (path: string) => path.slice((directory && directory.length + 1) || 0) : nameOf;
  return (path, isDirectory) => (isDirectory || !onlyDirectories) && glob.test(part(path));
}

const linesIn = (text: string | undefined): string[] =>
  linesOf((text ?? "").replace(/^\xef\xbb\xbf/, "")).map((line) => line.replace(/\r$/, ""));

function userFile({ config, git, root }: Repository, key: string, name: string): Promise<string | undefined> {
  const path = resolvePath(root, expandHome(config.get(key) ?? git.inUserFolder(name), git.home));
  return path === "/dev/null" ? Promise.resolve(undefined) : git.disk.readText(path);
}

/** The rules that hold in each directory, the weakest first. */
class RuleStack<Rule> {
  private readonly known = new Map<string, Rule[]>();

  constructor(
    private readonly outermost: () => Promise<Rule[]>,
    private readonly own: (directory: string) => Promise<Rule[]>,
  ) {}

  async in(directory: string): Promise<Rule[]> {
    let rules = this.known.get(directory);
    if (!rules) {
      const above = directory ? await this.in(parentOf(directory)) : await this.outermost();
      const own = await this.own(directory);
      rules = own.length > 0 ? [...above, ...own] : above;
      this.known.set(directory, rules);
    }
    return rules;
  }
}

interface IgnoreRule {
  matches: Matcher;
  ignores: boolean;
  /** As `check-ignore -v` prints it. */
  origin: string;
}

function parseIgnores(text: string | undefined, directory: string, file: string): IgnoreRule[] {
  return linesIn(text).flatMap((whole, i) => {
    const bare = trimEnd(whole, " ");
    const line = (bare.length - trimEnd(bare, "\\").length) % 2 ? whole.slice(0, bare.length + 1) : bare;
    if (!line || line.startsWith("#")) return [];
    const origin = `${file}:${i + 1}:${line}`;
    return { matches: matcherFor(line.replace(/^!/, ""), directory), ignores: !line.startsWith("!"), origin };
  });
}

export class Ignores {
  private readonly stack: RuleStack<IgnoreRule>;

  constructor(
    private readonly repo: Repository,
    read: ReadFile,
  ) {
    this.stack = new RuleStack(
      async () => [
        ...parseIgnores(
          await userFile(repo, "core.excludesfile", "ignore"),
          "",
          repo.config.get("core.excludesfile") ?? repo.git.inUserFolder("ignore"),
        ),
        ...parseIgnores(await repo.read("info/exclude"), "", ".git/info/exclude"),
      ],
      async (directory) => {
        const file = childOf(directory, ".gitignore");
        return parseIgnores(await read(file), directory, file);
      },
    );
  }

  /** The rule for the path itself, whatever holds for the directories above it. */
  async ruleFor(path: string, isDirectory: boolean): Promise<IgnoreRule | undefined> {
    const rules = await this.stack.in(parentOf(path));
    if (this.repo.disk.due(rules.length * 20)) await this.repo.disk.rest();
    return rules.findLast(({ matches }) => matches(path, isDirectory));
  }

  /** The rule that decides, and the path or the directory above it that it matched. */
  async verdict(path: string, isDirectory: boolean): Promise<(IgnoreRule & { path: string }) | undefined> {
    const above = parentOf(path) ? await this.verdict(parentOf(path), true) : undefined;
    if (above?.ignores) return above;
    const rule = await this.ruleFor(path, isDirectory);
    return rule && { ...rule, path };
  }
}

/** True for `name`, false for `-name`, and a string for `name=value`. */
export type AttributeValues = ReadonlyMap<string, string | boolean | undefined>;

interface AttributeRule {
  matches: Matcher;
  words: string[];
}

const NO_ATTRIBUTES: AttributeValues = new Map();

export class Attributes {
  private readonly stack: RuleStack<AttributeRule>;
  private readonly macros = new Map([["binary", ["-diff", "-merge", "-text"]]]);
  private strongest: AttributeRule[] = [];

  constructor(
    private readonly repo: Repository,
    read: ReadFile,
  ) {
    this.stack = new RuleStack(
      async () => {
        this.strongest = this.parse(await repo.read("info/attributes"), "");
        return repo.layout.root ? this.parse(await userFile(repo, "core.attributesfile", "attributes"), "") : [];
      },
      async (directory) => this.parse(await read(childOf(directory, ".gitattributes")), directory),
    );
  }

  async of(path: string): Promise<AttributeValues> {
    const rules = [...(await this.stack.in(parentOf(path))), ...this.strongest];
    if (rules.length === 0) return NO_ATTRIBUTES;
    if (this.repo.disk.due(rules.length * 20)) await this.repo.disk.rest();
    const values = new Map<string, string | boolean | undefined>();
    const assign = (words: string[]): void => {
      for (const word of words.toReversed()) {
        const [name, value] = cut(word.replace(/^[-!]/, ""), "=");
        if (values.has(name)) continue;
        values.set(name, word.startsWith("!") ? undefined : !word.startsWith("-") && (value ?? true));
        if (values.get(name) === true) assign(this.macros.get(name) ?? []);
      }
    };
    for (const { matches, words } of rules.reverse()) if (matches(path, false)) assign(words);
    return values;
  }

  private parse(text: string | undefined, directory: string): AttributeRule[] {
    return linesIn(text).flatMap((line) => {
      const [, written = "", rest = ""] = /^("(?:[^"\\]|\\.)*"|[^ \t]+)(.*)$/s.exec(trim(line)) ?? [];
      const words = rest.split(/[ \t]+/).filter(Boolean);
      if (written.startsWith("[attr]") && !directory) this.macros.set(written.slice("[attr]".length), words);
      return /^($|[#!]|\[attr\])/.test(written) ? [] : { matches: matcherFor(unquotePath(written), directory), words };
    });
  }
}
