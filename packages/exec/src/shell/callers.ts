/** Which commands a caller may see and steer. */
import { type Access, forbidden } from "../../../core/src/access.ts";
import type { ExecRecord } from "./exec-table.ts";

const isOwn = ({ start }: ExecRecord, { grant }: Access): boolean => grant !== undefined && start.grant === grant.id;

/** Others' output can hold any file. */
export const seesOnlyOwn = (access: Access): boolean => access.grant?.paths !== undefined || !access.has("read");

export const sees = (record: ExecRecord, access: Access): boolean => !seesOnlyOwn(access) || isOwn(record, access);

/** Input to another's command would run with that command's rights. */
export function checkControl(record: ExecRecord, access: Access): void {
  access.demand({ right: "exec", narrows: true }, "steering a command");
  if (access.isConfined && !isOwn(record, access)) throw forbidden("this grant can steer only its own commands");
}

/** A session's `PATH` decides what its next command runs, so a confined grant shares none with anyone. */
export const sessionKey = (name: string, access: Access): string =>
  access.isConfined ? `${access.grant?.id}/${name}` : name;

/** The same steps, which fail once the caller's time is over. */
export function heldTo<T>(access: Access, steps: AsyncIterator<T>): AsyncIterator<T> {
  if (access.terms.length === 0) return steps;
  const end = async (): Promise<IteratorResult<T>> => (await steps.return?.()) ?? { done: true, value: undefined };
  return {
    next: () =>
      access.during(steps.next()).catch((error: unknown) => {
        // Or the command would wait for a reader that is gone.
        void Promise.allSettled([end()]);
        throw error;
      }),
    return: end,
  };
}
