/** The public types of `workspace.grants`. docs/reference/grants.md explains them. */
import type { Allowed, Grant, Right } from "../../core/src/rights.ts";

export type { Allowed, Grant, Right };

export interface GrantRequest {
  can: Right[];
  /** Files or directories, absolute or relative to `/workspace`. Without them, the whole workspace. */
  paths?: string[];
  actor?: string;
  ttlMs: number;
}

export interface IssuedGrant {
  id: string;
  /** Shown only this once: the workspace keeps its hash. */
  token: string;
  expiresAt: number;
}

export interface GrantsApi {
  create(request: GrantRequest): Promise<IssuedGrant>;
  /** Those that still hold, oldest first. */
  list(): Promise<Grant[]>;
  /** Ends the grant and those that it made, with all that they have open. */
  revoke(id: string): Promise<void>;
  /** What this caller may do. */
  self(): Promise<Allowed>;
}
