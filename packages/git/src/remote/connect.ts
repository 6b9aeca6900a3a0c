import type { Invocation } from "../invocation.ts";
import type { Repository } from "../repository.ts";
import { addressOf } from "./address.ts";
import { HttpPeer } from "./http.ts";
import { LocalPeer } from "./local.ts";
import type { Peer } from "./peer.ts";

/** `remote` is a remote's name, a URL or a path. */
export function connect(git: Invocation, repo: Repository | undefined, remote: string, pushing = false): Promise<Peer> {
  const address = addressOf(repo?.config ?? git.config, remote, pushing);
  return address.isHttp
    ? HttpPeer.open(git, address, pushing)
    : LocalPeer.open(git, address.url, repo?.layout.root ?? git.cwd);
}

/** The remote to use where none is named. */
export async function defaultRemote(repo: Repository): Promise<string> {
  const [only, other] = repo.config.subsections("remote");
  return repo.config.get(`branch.${(await repo.head()).branch}.remote`) ?? (other ? undefined : only) ?? "origin";
}
