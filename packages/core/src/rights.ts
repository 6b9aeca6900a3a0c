/** The rights that a grant can have, and how a call or a route says which it needs. A page can bundle it. */

export const RIGHTS = ["read", "write", "exec", "merge", "admin"] as const;
export type Right = (typeof RIGHTS)[number];

export interface Need {
  /** What a caller must be allowed to do. Of a list, any one is enough. */
  right: Right | readonly Right[];
  /** It keeps to the caller's paths. Without this, it is closed to a grant that has paths. */
  narrows?: true;
}
