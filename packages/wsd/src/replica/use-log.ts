import { MAX_USED_DIRECTORIES, MAX_USED_WINDOWS, type WorkingSet } from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";

/** A reader that takes more of one file is served by read-ahead. */
const WINDOWS_PER_FILE = 6;

/** Notes the first use of each directory and window, for the authority to hand to the next daemon. */
export class UseLog {
  /** When the news should be reported, or Infinity. */
  dueAt = Infinity;
  private readonly directories = new WeakSet<Node>();
  private readonly windows = new WeakMap<Node, number[]>();
  private newDirectories: Node[] = [];
  private newWindows: [Node, number][] = [];
  private directoriesLeft = MAX_USED_DIRECTORIES;
  private windowsLeft = MAX_USED_WINDOWS;

  constructor(
    private readonly delayMs: number,
    private readonly now: () => number,
  ) {}

  get hasNews(): boolean {
    return this.newDirectories.length > 0 || this.newWindows.length > 0;
  }

  /** The directories above it come first, since a replica can take a listing only of one that it knows. */
  directory(dir: Node): void {
    if (this.directories.has(dir) || dir.local) return;
    const above: Node[] = [];
    for (let at: Node | undefined = dir; at && !this.directories.has(at); at = at.parent) {
      if (above.push(at) > this.directoriesLeft) return;
      this.directories.add(at);
    }
    this.schedule();
    this.directoriesLeft -= above.length;
    this.newDirectories.push(...above.reverse());
  }

  window(file: Node, index: number): void {
    const seen = this.windows.get(file) ?? [];
    if (seen.includes(index) || seen.length >= WINDOWS_PER_FILE || this.windowsLeft === 0) return;
    if (file.parent) this.directory(file.parent);
    if (file.content.chunks.length === 0) return;
    this.windows.set(file, [...seen, index]);
    this.schedule();
    this.windowsLeft--;
    this.newWindows.push([file, index]);
  }

  /** What is new since the last call, if anything is. */
  take(): WorkingSet | undefined {
    this.dueAt = Infinity;
    if (!this.hasNews) return undefined;
    const directories = this.newDirectories.splice(0).filter(({ nlink }) => nlink > 0);
    const windows = this.newWindows.splice(0).filter(([{ nlink }]) => nlink > 0);
    return {
      directories: directories.map(({ id, entries }) => [id, entries?.count ?? 0]),
      windows: windows.map(([{ id }, index]) => [id, index]),
    };
  }

  private schedule(): void {
    if (!this.hasNews) this.dueAt = this.now() + this.delayMs;
  }
}
