import type { ImageBlock, PageInfo } from "../image/format.ts";
import type { Revision } from "../model.ts";
import { blobBytes, type Sql, type SqlBlob } from "../sql.ts";
import type { RowKey } from "./changes.ts";
import type { Released } from "./released.ts";

export const IMAGES_SCHEMA = [
  "CREATE TABLE dws_images (name TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID",
  // Many pages share a row, since each fork writes all of these again.
  `CREATE TABLE dws_image_blocks (
    number INTEGER PRIMARY KEY, image TEXT NOT NULL, pages TEXT NOT NULL, data BLOB NOT NULL
  )`,
];

const NAME_PREFIX = "image-";

export interface StoredImage {
  name: string;
  /** The revision of this workspace that it shows. */
  rev: Revision;
  /** The family's registry holds objects for it. */
  shared: boolean;
  /** How many it has. Undefined until it is whole. */
  inodes?: number;
  /** Set on the one image that this workspace stands on: the rows in which its revision 0 differs from it. */
  inherited?: RowKey[];
}

export const newImageName = (): string => NAME_PREFIX + crypto.randomUUID();
/** In the family's registry an image is an object that its forks hold, and also the holder of its own objects. */
export const isImageName = (name: string): boolean => name.startsWith(NAME_PREFIX);

/** The image that a fork stands on, and those that a parent keeps for its next forks. */
export class Images {
  /** Those that are being built or sent, each with its number of users. */
  private readonly inUse = new Map<string, number>();

  constructor(
    private readonly sql: Sql,
    private readonly released: Released,
  ) {}

  /** The latest revision first. */
  list(): StoredImage[] {
    const rows = this.sql.query<{ record: string }>("SELECT record FROM dws_images");
    return rows.map(({ record }): StoredImage => JSON.parse(record)).sort((a, b) => b.rev - a.rev);
  }

  has(name: string): boolean {
    return this.sql.query("SELECT 1 FROM dws_images WHERE name = ?", name).length > 0;
  }

  put(image: StoredImage): void {
    this.sql.query("INSERT OR REPLACE INTO dws_images VALUES (?, ?)", image.name, JSON.stringify(image));
    this.released.forget([image.name]);
  }

  addBlock(name: string, { pages, data }: ImageBlock): void {
    const query = "INSERT INTO dws_image_blocks (image, pages, data) VALUES (?, ?, ?)";
    this.sql.query(query, name, JSON.stringify(pages), data);
  }

  /** What each block holds, in order. */
  contents(name: string): { number: number; pages: PageInfo[] }[] {
    const query = "SELECT number, pages FROM dws_image_blocks WHERE image = ? ORDER BY number";
    return this.sql
      .query<{ number: number; pages: string }>(query, name)
      .map(({ number, pages }) => ({ number, pages: JSON.parse(pages) }));
  }

  /** Empty if the block is gone. */
  bytes(block: number, offset: number, length: number): Uint8Array {
    const query = "SELECT substr(data, ?, ?) AS data FROM dws_image_blocks WHERE number = ?";
    const [row] = this.sql.query<{ data: SqlBlob | null }>(query, offset + 1, length, block);
    return row?.data ? blobBytes(row.data) : new Uint8Array();
  }

  /** Keeps the image from `dropUnless` until the result is called. */
  use(name: string): () => void {
    const count = (by: number): void => {
      const users = (this.inUse.get(name) ?? 0) + by;
      if (users > 0) this.inUse.set(name, users);
      else this.inUse.delete(name);
    };
    count(1);
    return () => count(-1);
  }

  /** Drops the images that are not in use, inherited or `isWanted`, and those whose building was cut short. */
  dropUnless(isWanted: (image: StoredImage) => boolean): void {
    for (const image of this.list()) {
      const { name, inodes, inherited, shared } = image;
      if (inherited || this.inUse.has(name) || (inodes !== undefined && isWanted(image))) continue;
      this.sql.transaction(() => {
        this.sql.query("DELETE FROM dws_images WHERE name = ?", name);
        this.sql.query("DELETE FROM dws_image_blocks WHERE image = ?", name);
        if (shared) this.released.add([name]);
      });
    }
  }
}
