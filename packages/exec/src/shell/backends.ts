/** A workspace's backends: those that it was given, and the daemons that have attached. */

import { type Access, forbidden } from "../../../core/src/access.ts";
import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { Backend, BackendHost, Feature, Script } from "../backend.ts";
import { DaemonBackend } from "../daemon-backend.ts";
import type { NetworkPolicy } from "../network/policy.ts";
import type { ReplicaHub } from "../replicas/hub.ts";
import { AUTO, chooseBackend } from "./choice.ts";

export function demand(backend: Backend, feature: Feature): void {
  if (backend.offers?.(feature)) return;
  if (feature === "terminals") {
    throw new WorkspaceError("ENOTSUP", `backend "${backend.id}" has no terminals; they need a recent wsd, on Linux`);
  }
  const lack = feature === "network" ? "cannot keep to the network policy" : `has no ${feature}`;
  throw new WorkspaceError("ENOTSUP", `backend "${backend.id}" ${lack}; if it is a daemon, upgrade its wsd`);
}

export class Backends {
  readonly host: BackendHost;

  constructor(
    core: Core,
    private readonly replicas: ReplicaHub,
    readonly configured: readonly Backend[],
    network: NetworkPolicy | undefined,
  ) {
    const repeated = configured.find(({ id }, i) => configured.findIndex((other) => other.id === id) !== i);
    if (repeated) throw new WorkspaceError("EINVAL", `two backends have the id "${repeated.id}"`);
    this.host = { core, replicas, network, backendIds: () => this.all().map(({ id }) => id) };
  }

  all(): Backend[] {
    const attached = this.replicas.backends().filter((id) => !this.configured.some((backend) => backend.id === id));
    return [...this.configured, ...attached.map((id) => this.daemon(id))];
  }

  openTo(access: Access): Backend[] {
    return this.all().filter(({ confines }) => confines || !access.isConfined);
  }

  async connected(id: string | undefined, access: Access, script?: Script): Promise<Backend> {
    const backend = await this.find(id, access, script);
    await backend.connect(this.host);
    return backend;
  }

  async find(id: string | undefined, access: Access, script?: Script): Promise<Backend> {
    const available = this.openTo(access);
    let backend = id === undefined ? available[0] : this.named(id);
    if (!backend && id === AUTO) backend = script ? await chooseBackend(available, script, this.host) : available[0];
    const isClosed = backend ? !backend.confines : available.length < this.all().length && (id ?? AUTO) === AUTO;
    if (access.isConfined && isClosed) {
      const why = "A command there could touch every file, so it needs the rights read and write, and no paths";
      throw forbidden(`${backend ? `backend "${backend.id}"` : "each backend"} is closed to this grant. ${why}`);
    }
    if (backend) return backend;
    if (available.length === 0) {
      const fix = "pass one in the `backends` option, or attach wsd with --backend";
      throw new WorkspaceError("NO_BACKEND", `this workspace has no backend to run commands on; ${fix}`);
    }
    const ids = available.map((one) => one.id).join(", ");
    throw new WorkspaceError("UNKNOWN_BACKEND", `unknown backend "${id}"; this workspace has ${ids}`);
  }

  /** Also a daemon that has attached before, and is away now. */
  named(id: string): Backend | undefined {
    return this.all().find((one) => one.id === id) ?? (this.replicas.knows(id) ? this.daemon(id) : undefined);
  }

  private daemon(id: string): Backend {
    const backend = new DaemonBackend({ id });
    backend.open(this.host);
    return backend;
  }
}
