import { Access, forbidden } from "../../core/src/access.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { type Grant, hasRight, RIGHTS } from "../../core/src/rights.ts";
import { json, type Route, readJson } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { absoluteDirectory } from "../../exec/src/shell/options.ts";
import { fenceOf } from "../../vfs/src/fence.ts";
import { GRANT } from "./arguments.ts";
import { GrantTable } from "./table.ts";
import type { GrantRequest, GrantsApi } from "./types.ts";

export interface GrantsPart extends Part<GrantsApi> {
  /** Both give undefined for a grant that is unknown, expired or revoked. */
  accessOf(token: string): Access | undefined;
  grantOf(id: string): Grant | undefined;
}

function refuseWider({ can, paths, actor, ttlMs }: GrantRequest, maker: Access): void {
  const { grant } = maker;
  if (!grant) return;
  const fence = fenceOf(maker);
  const right = can.find((one) => !hasRight(grant, one));
  const path = fence && (paths ?? ["/"]).find((one) => !fence.holds(one));
  const excess = [
    right && `the right "${right}"`,
    path && `the path ${path}`,
    actor !== undefined && actor !== (grant.actor ?? actor) && `an actor other than "${grant.actor}"`,
    ttlMs > grant.expiresAt - grant.createdAt && "a longer time than it was given",
  ].find(Boolean);
  if (excess) throw forbidden(`a grant cannot make a wider one, and this would have ${excess}`);
}

/** The grants that `id` made, and those that they made. */
function descendants(all: Grant[], id: string): Grant[] {
  const found = new Set([id]);
  for (const maker of found) for (const grant of all) if (grant.parent === maker) found.add(grant.id);
  return all.filter((grant) => grant.id !== id && found.has(grant.id));
}

export function openGrants({ core }: PartHost): GrantsPart {
  const { store, terms, closed } = core;
  const table = new GrantTable(store);

  /** Other grants name paths, so one that has paths sees only what it made. */
  function seenBy({ grant }: Access): Grant[] {
    closed.throwIfAborted();
    return grant?.paths ? descendants(table.all(), grant.id) : table.all();
  }

  const api = (_origin: Origin, access: Access): GrantsApi => ({
    async create(given) {
      closed.throwIfAborted();
      const paths = given.paths && [...new Set(given.paths.map((path) => absoluteDirectory(path)))];
      refuseWider({ ...given, paths }, access);
      const [maker, createdAt] = [access.grant, store.now()];
      const { grant, token } = table.add({
        can: RIGHTS.filter((right) => given.can.includes(right)),
        paths,
        actor: maker?.actor ?? given.actor,
        expiresAt: Math.min(createdAt + Math.ceil(given.ttlMs), maker?.expiresAt ?? Infinity),
        createdAt,
        parent: maker?.id,
      });
      return { id: grant.id, token, expiresAt: grant.expiresAt };
    },
    list: async () => seenBy(access),
    async revoke(id) {
      const seen = seenBy(access);
      if (id !== access.grant?.id && !seen.some((grant) => grant.id === id)) {
        throw new WorkspaceError("NOT_FOUND", `no grant has the id ${JSON.stringify(id)}, or it has ended`);
      }
      const ids = [id, ...descendants(seen, id).map((grant) => grant.id)];
      store.sql.transaction(() => {
        for (const one of ids) table.remove(one);
      });
      for (const one of ids) terms.end(one);
    },
    self: async () => structuredClone(access.grant) ?? { can: [...RIGHTS] },
  });

  const admin = { right: "admin", narrows: true } as const;
  const routes: Route[] = [
    {
      method: "POST",
      path: "/grants",
      ...admin,
      // A cookie that could make tokens would outlast its own sign-out.
      tokenOnly: true,
      async handle({ request, access }) {
        const issued = await api({}, access).create(await readJson(request, GRANT));
        return json(issued, { headers: { "Cache-Control": "no-store" } });
      },
    },
    { method: "GET", path: "/grants", ...admin, handle: ({ access }) => json({ grants: seenBy(access) }) },
    {
      method: "GET",
      path: "/grants/self",
      right: RIGHTS,
      narrows: true,
      handle: async ({ access }) => json(await api({}, access).self()),
    },
    {
      method: "DELETE",
      path: "/grants/:id",
      ...admin,
      async handle({ access, params: { id = "" } }) {
        await api({}, access).revoke(id);
        return json({ revoked: id });
      },
    },
  ];

  function accessOf(token: string): Access | undefined {
    const grant = table.byToken(token);
    return grant && new Access(terms, grant);
  }
  return { api, routes, accessOf, grantOf: (id) => table.byId(id) };
}
