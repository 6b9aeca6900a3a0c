/** Whether the receiver's tree has changed under a plan. The job would spare such writes too, but only after it had begun. */
import type { Numbering, PathChange, Store } from "../../../dofs/src/index.ts";
import { staysPut } from "./layout.ts";
import type { Plan } from "./plan.ts";

/** Past this many pages of changes, the job's own checks must do. */
const MAX_PAGES = 8;

export async function isOvertaken(
  store: Store,
  numbering: Numbering,
  { layout, repositories }: Plan,
): Promise<boolean> {
  const from = { rev: layout.ours.rev };
  if (store.rev === from.rev) return false;
  for (const scope of repositories) {
    const { changes, done } = store.history.diff({ from, scope, once: true });
    if (!done || changes.some(({ path }) => `${path}/`.startsWith(`${scope}/`) && path !== `${scope}/index`))
      return true;
  }
  const nodesOf = async (id: number) =>
    (await layout.ours.names(numbering.toShared(id))).map((entry) => layout.nodeOf(entry));
  const meets = async ({ type, before, after }: PathChange): Promise<boolean> => {
    for (const node of before ? await nodesOf(before.id) : []) {
      if (!staysPut(node) || node.state || (type === "deleted" && node.arrivals)) return true;
    }
    const [dir] = after && type !== "modified" ? await nodesOf(after.parent) : [];
    return Boolean(dir?.gone || dir?.arrivals?.has(after?.name ?? ""));
  };
  for (let pages = 0, cursor: string | undefined; pages < MAX_PAGES && (pages === 0 || cursor); pages++) {
    const page = store.history.diff({ from, cursor });
    for (const change of page.changes) if (await meets(change)) return true;
    cursor = page.cursor;
  }
  return false;
}
