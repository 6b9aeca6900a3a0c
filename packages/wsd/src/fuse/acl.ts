/** POSIX ACLs. The kernel checks and enforces them; keeping them in step with the mode is left to the daemon. */
import type { ByteString, Xattr } from "../../../dofs/src/index.ts";

export const ACCESS_ACL = "system.posix_acl_access";
export const DEFAULT_ACL = "system.posix_acl_default";

const HEADER_BYTES = 4;
const AclEntry = { tag: 0, permissions: 2, end: 8 } as const;
const Tag = { owner: 0x01, group: 0x04, mask: 0x10, other: 0x20 } as const;
const RWX = 0o7;
const ALL_RWX = 0o777;

/** Where the ACL holds the mode's owner, group and other bits. The mask stands for the group if there is one. */
function modeFields(acl: Buffer): [offset: number, shift: number][] {
  const offsets = new Map<number, number>();
  for (let at = HEADER_BYTES; at + AclEntry.end <= acl.length; at += AclEntry.end) {
    offsets.set(acl.readUInt16LE(at + AclEntry.tag), at + AclEntry.permissions);
  }
  const fields = [offsets.get(Tag.other), offsets.get(Tag.mask) ?? offsets.get(Tag.group), offsets.get(Tag.owner)];
  return fields.flatMap((offset, i) => (offset === undefined ? [] : [[offset, 3 * i]]));
}

/** An ACL with only the three classic entries says no more than a mode, and is not stored. */
export const saysMoreThanMode = (acl: ByteString): boolean => acl.length > HEADER_BYTES + 3 * AclEntry.end;

export function modeWithAcl(mode: number, acl: ByteString): number {
  const bytes = Buffer.from(acl, "latin1");
  return modeFields(bytes).reduce(
    (sum, [at, shift]) => sum | ((bytes.readUInt16LE(at) & RWX) << shift),
    mode & ~ALL_RWX,
  );
}

/** The mode is the truth, so a chmod from anywhere needs no change to the stored ACL. */
export function aclWithMode(acl: ByteString, mode: number): ByteString {
  const bytes = Buffer.from(acl, "latin1");
  for (const [at, shift] of modeFields(bytes)) bytes.writeUInt16LE((mode >> shift) & RWX, at);
  return bytes.toString("latin1");
}

/** What a new node gets from its directory's default ACL, which takes the place of the umask. */
export function inheritAcl(acl: ByteString, mode: number, isDirectory: boolean): { mode: number; xattrs: Xattr[] } {
  const xattrs: Xattr[] = saysMoreThanMode(acl) ? [[ACCESS_ACL, acl]] : [];
  if (isDirectory) xattrs.push([DEFAULT_ACL, acl]);
  return { mode: mode & modeWithAcl(mode, acl), xattrs };
}
