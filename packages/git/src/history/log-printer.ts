import type { FileChange } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { DiffPrinter, type Form } from "../diff/printer.ts";
import { unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import type { Commit } from "../store/formats.ts";
import type { Graph } from "./graph.ts";
import { Pretty } from "./pretty.ts";

/** Prints commits with their changes, and what stands between them. */
export class LogPrinter {
  readonly pretty: Pretty;
  readonly diffs: DiffPrinter;
  shownOne = false;
  private endedLine = true;

  constructor(
    private readonly repo: Repository,
    forms: Form[],
    private readonly graph?: Graph,
  ) {
    this.pretty = new Pretty(repo);
    this.diffs = new DiffPrinter(Contents.of(repo), repo.git.args, forms);
    if (graph && this.diffs.forms.size > 0) throw unsupported("--graph together with a diff");
  }

  /** Git would add notes to the messages, and show other commits in the place of replaced ones. */
  async checkRefs(): Promise<void> {
    const { git, refs } = this.repo;
    const showsNotes = !git.args.has("no-notes", "pretty", "format", "oneline");
    if (showsNotes && (await refs.get("refs/notes/commits"))) throw unsupported("notes; use --no-notes");
    if ((await refs.list("refs/replace/")).length > 0 || (await this.repo.read("info/grafts"))) {
      throw unsupported("replaced commits");
    }
  }

  /** `isCombined` is for a merge under `show`, which prints a blank line whatever follows. */
  async print(commit: Commit, changes: FileChange[], isCombined = false): Promise<void> {
    const { pretty, diffs, graph } = this;
    const { git } = this.repo;
    const end = git.args.has("z") ? "\0" : "\n";
    const gap = (): string => (this.endedLine ? (graph?.gap() ?? "") : "") + end;
    const text = await pretty.text(commit);
    if (this.shownOne && !pretty.terminates) git.print(gap());
    this.shownOne = true;
    this.endedLine = text.endsWith("\n");
    git.print(graph ? withGraph(text, graph) : text);
    if (pretty.terminates && !pretty.isEmpty) git.print(gap());
    if (diffs.forms.size === 0 || (changes.length === 0 && !isCombined)) return;
    if (!pretty.isEmpty && (isCombined || pretty.style !== "oneline")) {
      git.print(!isCombined && diffs.forms.has("stat") && diffs.forms.has("p") ? "---\n" : "\n");
    }
    await diffs.printAll(changes);
  }
}

function withGraph(text: string, graph: Graph): string {
  const lines = text.split(/(?<=\n)/).map((line) => graph.row() + line);
  const rest: string[] = [];
  while (!graph.isDone) rest.push(graph.row());
  return lines.join("") + rest.map((row) => (text.endsWith("\n") ? `${row}\n` : `\n${row}`)).join("");
}
