/** Sizes that the stored format and the tree rules depend on. docs/reference/limits.md lists them for users. */

export const CHUNK_SIZE = 512 * 1024;
/** A first window up to this long lives in the inode's row. Listings carry it, so it is kept small. */
export const MAX_INLINE_BYTES = 512;
export const MAX_NAME_BYTES = 255;
export const MAX_SYMLINK_BYTES = 4095;
/** How deep a directory can be made or put. What it holds goes along unmeasured, so a tree can be deeper. */
export const MAX_DEPTH = 4096;
/** A walk up a stored tree that is longer than this has met a loop in damaged rows. */
export const MAX_ANCESTORS = 2 ** 20;
/** The longest path that a caller may give, and the most of one that an event or a replica's commit spells out. */
export const MAX_PATH_BYTES = 64 * 1024;
export const MAX_LINKS = 65_000;
/** A file's apparent size, holes included. */
export const MAX_FILE_BYTES = 2 ** 40;
/** 16 GiB of data. With the xattrs, the list must fit in a Durable Object's 2 MB row. */
export const MAX_FILE_CHUNKS = 32_768;
/** All the names and values of one inode's extended attributes. */
export const MAX_XATTR_BYTES = 96 * 1024;
/** Writers cut their work into commits whose event is about this large. */
export const COMMIT_EVENT_BYTES = 256 * 1024;
/** An event past this is refused. */
export const MAX_EVENT_BYTES = 1536 * 1024;
/** Replica `n` makes inode ids from `n * IDS_PER_LEASE`. Lease 0 is the authority's own. */
export const IDS_PER_LEASE = 2 ** 30;
/** Under the platform's 10 GB, so that a full workspace can still delete and collect. */
export const DEFAULT_MAX_BYTES = 9_500_000_000;
