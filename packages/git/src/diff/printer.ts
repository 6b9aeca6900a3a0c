/** Prints changes in the forms that the options of `diff`, `log` and `show` ask for. */
import type { Buffer } from "node:buffer";
import type { Arguments } from "../../../process/src/arguments.ts";
import { Lines } from "../../../process/src/diff/index.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { kindOf, modeText, NO_OID } from "../store/formats.ts";
import { type FileChange, letterOf, type Side } from "./changes.ts";
import { combinedHunks } from "./combined.ts";
import type { Contents } from "./contents.ts";
import type { EditOptions } from "./edits.ts";
import { diffTexts, printHunks, type TextDiff } from "./hunks.ts";
import { findRenames, MAX_SCORE } from "./renames.ts";
import { type FileStat, statName, statTable, summaryOf, totalsOf } from "./stat.ts";

export type Form = "p" | "stat" | "numstat" | "shortstat" | "summary" | "name-only" | "name-status";

/** Options that git applies to a combined diff in ways of its own. */
const NOT_COMBINABLE = [
  "R",
  "diff-filter",
  "exit-code",
  "abbrev",
  "binary",
  "z",
  "no-prefix",
  "src-prefix",
  "dst-prefix",
];
const FORMS: Form[] = ["p", "stat", "numstat", "shortstat", "summary"];
/** Git has patterns of its own for the headings of hunks in these languages. */
const BUILT_IN_DRIVERS =
  /^(ada|bash|bibtex|cpp|csharp|css|dts|elixir|fortran|fountain|golang|html|java|kotlin|markdown|matlab|objc|pascal|perl|php|python|ruby|rust|scheme|tex)$/;

export function wholeNumber(text: string | undefined, option: string): number | undefined {
  if (text !== undefined && !/^\d+$/.test(text)) throw unsupported(`the value "${text}" for ${option}`);
  return text === undefined ? undefined : Number(text);
}

/** `-M5` and `-M50%` both mean a half. */
function leastScore(text: string | undefined): number | undefined {
  const [, digits, percent] = /^(\d+)(%?)$/.exec(text ?? "") ?? [];
  if (text && !digits) throw unsupported(`the similarity "${text}"`);
  const share = digits ? Number(digits) / (percent ? 100 : 10 ** digits.length) : 0;
  return Math.min(MAX_SCORE, Math.round(MAX_SCORE * share)) || undefined;
}

export class DiffPrinter {
  readonly forms: Set<Form>;
  print: (text: string) => void;
  private readonly repo: Repository;
  private readonly options: EditOptions & { context: number };

  /** `fallback` holds where no option names a form. */
  constructor(
    readonly contents: Contents,
    private readonly args: Arguments,
    fallback: Form[],
  ) {
    const { repo } = contents;
    this.repo = repo;
    this.print = (text) => repo.git.print(text);
    const names = (["name-only", "name-status"] as const).filter((form) => args.has(form));
    if (names.length + Number(args.has("s")) > 1) {
      throw fatal("options '--name-only', '--name-status', '--check', and '-s' cannot be used together");
    }
    const asked = FORMS.filter((form) => args.has(form) || (form === "p" && args.has("U")));
    if (args.has("s") && asked.length > 0) throw unsupported("-s together with a form of diff");
    this.forms = new Set(args.has("s") ? [] : names.length > 0 ? names : asked.length > 0 ? asked : fallback);
    this.options = {
      context: wholeNumber(args.value("U") ?? repo.config.get("diff.context"), "-U") ?? 3,
      algorithm: args.last("minimal", "histogram") ?? repo.config.get("diff.algorithm"),
      byIndent: !args.has("no-indent-heuristic"),
      ignore: ["w", "b", "ignore-space-at-eol", "ignore-cr-at-eol"].find((key) => args.has(key)),
    };
  }

  get ignoresSpace(): boolean {
    return this.options.ignore !== undefined;
  }

  checkCombinable(): void {
    const isPlain = this.forms.size === 1 && this.options.context > 0 && !this.ignoresSpace;
    if (!isPlain || this.args.has(...NOT_COMBINABLE) || this.repo.config.flag("diff.noprefix"))
      throw unsupported("a combined diff with these options; use git diff with one of the parents");
  }

  /** Finds renames, and applies `-R` and `--diff-filter`. */
  async refine(found: FileChange[]): Promise<FileChange[]> {
    const { args } = this;
    let changes = args.has("R") ? found.map((change) => ({ ...change, from: change.to, to: change.from })) : found;
    if (args.last("M", "no-renames") !== "no-renames") {
      changes = await findRenames(this.contents, changes, leastScore(args.value("M")));
    }
    const filter = args.values("diff-filter").join("");
    if (/[^ACDMRTUXB]/i.test(filter)) throw unsupported(`--diff-filter=${filter}`);
    const passes = (letter: string): boolean =>
      (!/[A-Z]/.test(filter) || filter.includes(letter)) && !filter.includes(letter.toLowerCase());
    return changes.filter((change) => passes(letterOf(change)));
  }

  async printAll(changes: FileChange[]): Promise<void> {
    const { forms, args, repo } = this;
    const quote = (path: string): string => repo.quote(path);
    const [name, gap, end] = args.has("z") ? [(path: string) => path, "\0", "\0"] : [quote, "\t", "\n"];
    if (forms.has("p")) for (const { path } of changes) await this.checkDriver(path);
    let text = "";
    for (const change of changes) {
      const { path, oldPath, score } = change;
      const status = oldPath ? `R${String(score).padStart(3, "0")}${gap}${name(oldPath)}` : letterOf(change);
      if (forms.has("name-only")) text += name(path) + end;
      if (forms.has("name-status")) text += status + gap + name(path) + end;
    }
    const counts = forms.has("stat") || forms.has("numstat") || forms.has("shortstat");
    const stats = counts ? await this.count(changes) : [];
    for (const { change, added, deleted, binary } of forms.has("numstat") ? stats : []) {
      const paths = change.oldPath ? `\0${change.oldPath}\0${change.path}` : change.path;
      text += `${binary ? "-\t-" : `${added}\t${deleted}`}\t${args.has("z") ? paths : statName(change, quote)}${end}`;
    }
    if (stats.length > 0 && forms.has("stat")) {
      const columns = wholeNumber(args.value("stat"), "--stat") || Number(repo.git.env("COLUMNS")) || 80;
      text += statTable(stats, columns, quote);
    }
    if (stats.length > 0 && forms.has("shortstat")) text += totalsOf(stats);
    if (forms.has("summary")) text += changes.map((change) => summaryOf(change, quote)).join("");
    this.print(text);
    if (!forms.has("p") || changes.length === 0) return;
    if (text || counts) this.print(end);
    for (const change of changes) {
      const { from, to } = change;
      if (change.parents) await this.printCombined(change, change.parents);
      else if (change.unmerged) this.print(`* Unmerged path ${change.path}\n`);
      else if (!from || !to || kindOf(from.mode) === kindOf(to.mode)) await this.printPatch(change);
      else for (const half of [{ to: undefined }, { from: undefined }]) await this.printPatch({ ...change, ...half });
    }
  }

  async count(changes: FileChange[]): Promise<FileStat[]> {
    const stats: FileStat[] = [];
    for (const change of changes) {
      const { from, to } = change;
      const { diff, sizes } = await this.compare(change, false);
      const same = from?.oid === to?.oid;
      const [deleted = 0, added = 0] = same ? [] : !diff ? sizes : countLines(diff);
      const ignored = diff && !same && added + deleted === 0 && letterOf(change) === "M" && from?.mode === to?.mode;
      if (!ignored) stats.push({ change, added, deleted, binary: !diff });
    }
    return stats;
  }

  /** A binary file has no `diff`. */
  async compare({ path, oldPath = path, from, to }: FileChange, asText: boolean) {
    const { contents } = this;
    const [a, b] = [await contents.load(oldPath, from), await contents.load(path, to)];
    const binary = !asText && ((await contents.isBinary(oldPath, a)) || (await contents.isBinary(path, b)));
    const diff = binary ? undefined : await diffTexts(a, b, this.options, this.repo.disk);
    return { diff, sizes: [a.length, b.length] };
  }

  private async checkDriver(path: string): Promise<void> {
    const driver = await this.contents.driver(path);
    if (typeof driver !== "string") return;
    if (BUILT_IN_DRIVERS.test(driver) || this.repo.config.subsections("diff").includes(driver)) {
      throw unsupported(`the attribute diff=${driver}, which ${path} has`);
    }
  }

  private async printCombined(
    { path, to, unmerged }: FileChange,
    parents: [Side | undefined, Side | undefined],
  ): Promise<void> {
    const { repo, args, contents, options } = this;
    const sides = [...parents, to];
    const [first, second] = [await contents.load(path, parents[0]), await contents.load(path, parents[1])];
    const result = await contents.load(path, to);
    const ids: string[] = [];
    for (const side of sides)
      ids.push(await repo.abbreviate(side?.oid ?? NO_OID, args.has("full-index") ? 40 : undefined));
    const modes = sides.map((side) => modeText(side?.mode ?? 0));
    const isNew = to && !parents.some(Boolean);
    const modesDiffer = new Set(modes).size > 1;
    let header = `diff --cc ${repo.quote(path)}\nindex ${ids[0]},${ids[1]}..${ids[2]}\n`;
    if (isNew) header += `new file mode ${modes[2]}\n`;
    else if (modesDiffer)
      header += `${to ? "" : "deleted file "}mode ${modes[0]},${modes[1]}${to ? `..${modes[2]}` : ""}\n`;
    for (const data of args.has("a") ? [] : [first, second, result]) {
      if (await contents.isBinary(path, data)) return this.print(`${header}Binary files differ\n`);
    }
    header += `--- ${isNew ? "/dev/null" : repo.quote(`a/${path}`)}\n+++ ${to ? repo.quote(`b/${path}`) : "/dev/null"}\n`;
    if (unmerged && !to) return this.print(header);
    const against = async (data: Buffer): Promise<TextDiff> => ({
      ...(await diffTexts(data, result, { ...options, context: 0 }, repo.disk)),
      after: await Lines.of(result, repo.disk),
    });
    for await (const line of combinedHunks([await against(first), await against(second)], options.context, repo.disk)) {
      this.print(header + line);
      header = "";
      if (repo.disk.due(100 + line.length)) await repo.disk.rest();
    }
    if (modesDiffer || unmerged) this.print(header);
  }

  private async printPatch(change: FileChange): Promise<void> {
    const { repo, args } = this;
    const { path, oldPath = path, from, to } = change;
    const bare = args.has("no-prefix") || repo.config.flag("diff.noprefix");
    const prefixes = [args.value("src-prefix") ?? (bare ? "" : "a/"), args.value("dst-prefix") ?? (bare ? "" : "b/")];
    if (args.has("R")) prefixes.reverse();
    const [a, b] = [repo.quote(prefixes[0] + oldPath), repo.quote(prefixes[1] + path)];
    let notes = "";
    if (!from && to) notes = `new file mode ${modeText(to.mode)}\n`;
    else if (from && !to) notes = `deleted file mode ${modeText(from.mode)}\n`;
    else if (from && to && from.mode !== to.mode)
      notes = `old mode ${modeText(from.mode)}\nnew mode ${modeText(to.mode)}\n`;
    if (oldPath !== path) {
      notes += `similarity index ${change.score}%\nrename from ${repo.quote(oldPath)}\nrename to ${repo.quote(path)}\n`;
    }
    const header = `diff --git ${a} ${b}\n${notes}`;
    if (from?.oid === to?.oid) return this.print(header);

    const { diff } = await this.compare(change, args.has("a"));
    if (!diff && args.has("binary")) throw unsupported("binary patches");
    const length = args.has("full-index") ? 40 : wholeNumber(args.value("abbrev"), "--abbrev");
    const ids = `${await repo.abbreviate(from?.oid ?? NO_OID, length)}..${await repo.abbreviate(to?.oid ?? NO_OID, length)}`;
    if (diff?.changes.length === 0 && !notes) return;
    this.print(`${header}index ${ids}${from && from.mode === to?.mode ? ` ${modeText(from.mode)}` : ""}\n`);
    const [before, after] = [from ? a : "/dev/null", to ? b : "/dev/null"];
    if (!diff) return this.print(`Binary files ${before} and ${after} differ\n`);
    if (diff.changes.length === 0) return;
    const label = (name: string): string => (name.includes(" ") ? `${name}\t` : name);
    this.print(`--- ${label(before)}\n+++ ${label(after)}\n`);
    await printHunks(diff, this.options.context, this.print, repo.disk);
  }
}

function countLines({ changes }: TextDiff): [deleted: number, added: number] {
  let [deleted, added] = [0, 0];
  for (const { oldStart, oldEnd, newStart, newEnd } of changes) {
    deleted += oldEnd - oldStart;
    added += newEnd - newStart;
  }
  return [deleted, added];
}
