/** What an implementation gives the suite. Paths are absolute, and a refusal is an error with a POSIX `code`. */
export interface Operations {
  writeFile(path: string, bytes: Uint8Array): Promise<unknown>;
  appendFile(path: string, bytes: Uint8Array): Promise<unknown>;
  readFile(path: string): Promise<Uint8Array>;
  truncate(path: string, length: number): Promise<unknown>;
  mkdir(path: string, options: { recursive: boolean }): Promise<unknown>;
  readdir(path: string): Promise<string[]>;
  rmdir(path: string): Promise<unknown>;
  unlink(path: string): Promise<unknown>;
  removeTree(path: string): Promise<unknown>;
  rename(from: string, to: string): Promise<unknown>;
  /** One regular file's bytes, to a name that is free. */
  copyFile(from: string, to: string): Promise<unknown>;
  link(from: string, to: string): Promise<unknown>;
  symlink(target: string, path: string): Promise<unknown>;
  readlink(path: string): Promise<string>;
  realpath(path: string): Promise<string>;
  chmod(path: string, mode: number): Promise<unknown>;
  /** In seconds. */
  utimes(path: string, atime: number, mtime: number): Promise<unknown>;
  stat(path: string): Promise<Stat>;
  lstat(path: string): Promise<Stat>;
}

export interface Stat {
  mode: number;
  size: number;
  nlink: number;
  ino: number;
  mtimeMs: number;
}

export interface Subject {
  fs: Operations;
  /** Each case runs in a new directory below this one. */
  root: string;
  /** The same files by another way, such as the store behind a mount. Each case's tree is checked there too. */
  behind?(): Promise<Pick<Subject, "fs" | "root">>;
  stop?(): Promise<unknown>;
}
