/** The rights that a grant can have, and how a call or a route says which it needs. A page can bundle it. */

export const RIGHTS = ["read", "write", "exec", "merge", "admin"] as const;
export type Right = (typeof RIGHTS)[number];

export interface Need {
  /** What a caller must be allowed to do. Of a list, any one is enough. */
  right: Right | readonly Right[];
  /** It keeps to the caller's paths. Without this, it is closed to a grant that has paths. */
  narrows?: true;
  /** A signed-in browser's cookie does not open it. */
  tokenOnly?: true;
}

/** What a caller may do. The owner has every right, and nothing else is set. */
export interface Allowed {
  /** The grant's. */
  id?: string;
  can: Right[];
  /** Absolute. Each stands for itself and all below it. */
  paths?: string[];
  /** Marks all that is done with it, whatever the caller says. */
  actor?: string;
  /** Milliseconds since 1970. */
  expiresAt?: number;
}

export interface Grant extends Allowed {
  id: string;
  expiresAt: number;
  createdAt: number;
  /** The grant that made it, and whose end is also its own. */
  parent?: string;
}

export const hasRight = ({ can }: Pick<Allowed, "can">, right: Right): boolean =>
  can.includes(right) || (right === "merge" && can.includes("admin"));
