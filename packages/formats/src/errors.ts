import { WorkspaceError } from "../../core/src/errors.ts";

export const damaged = (why: string): WorkspaceError => new WorkspaceError("EINVAL", `the archive is damaged: ${why}`);
export const cutShort = (): WorkspaceError => new WorkspaceError("EINVAL", "the archive is cut short");
