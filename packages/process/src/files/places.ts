import { joinPath, splitPath } from "../paths.ts";

export interface Place {
  /** Absolute, with no symlink in it. */
  path: string;
}

/** The working directories of one command. A process stays in its directory when that is renamed, so the path changes. */
export class Places {
  private readonly places = new Map<string, Place[]>();
  /** Every name in their paths. Renaming anything else costs no call to the host. */
  private readonly names = new Set<string>();

  /** `realpath` gives undefined for what is missing. */
  constructor(private readonly realpath: (path: string) => Promise<string | undefined>) {}

  at(path: string): Readonly<Place> {
    return this.places.get(path)?.[0] ?? this.add({ path });
  }

  /** Does a rename, and moves the places that it takes along. */
  async follow(from: string, to: string, rename: () => Promise<void>): Promise<void> {
    const source = this.names.has(entryOf(from)[1]) ? await this.resolve(from) : undefined;
    const target = source && (await this.resolve(to));
    await rename();
    if (!source || !target) return;
    for (const [path, places] of [...this.places]) {
      if (path !== source && !path.startsWith(`${source}/`)) continue;
      this.places.delete(path);
      for (const place of places) this.add(Object.assign(place, { path: target + path.slice(source.length) }));
    }
  }

  private add(place: Place): Place {
    this.places.set(place.path, [...(this.places.get(place.path) ?? []), place]);
    for (const name of place.path.split("/")) this.names.add(name);
    return place;
  }

  /** The last name may be a symlink, which a rename does not follow. */
  private async resolve(path: string): Promise<string | undefined> {
    const [directory, name] = entryOf(path);
    const real = await this.realpath(directory);
    return real && joinPath(real, name);
  }
}

const entryOf = (path: string) => splitPath(path.replace(/\/$/, ""));
