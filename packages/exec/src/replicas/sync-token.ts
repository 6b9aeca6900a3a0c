/** Tokens that open one workspace's sync socket, as one backend, and nothing else. */
import { fromByteString, fromHex, type Store, toHex } from "../../../dofs/src/index.ts";

const SECRET_KEY = "sync-secret";
const FORMAT = /^dws-sync\.((?:[0-9a-f]{2}){1,512})\.[0-9a-f]{64}$/;

const encoder = new TextEncoder();

function sign(store: Store, secret: string, backend: string): string {
  const name = toHex(encoder.encode(backend));
  return `dws-sync.${name}.${store.codec.hash(fromByteString(`${secret} ${store.identity} ${name}`))}`;
}

/** The same for every call, so a daemon that outlives the object can still dial in. */
export function issueSyncToken(store: Store, backend: string): string {
  let secret = store.meta.get<string>(SECRET_KEY);
  if (secret === undefined) {
    secret = toHex(crypto.getRandomValues(new Uint8Array(32)));
    store.meta.set(SECRET_KEY, secret);
  }
  return sign(store, secret, backend);
}

/** The backend that the token was issued for, if this workspace issued it. */
export function backendOfSyncToken(store: Store, token: string): string | undefined {
  const name = FORMAT.exec(token)?.[1];
  const secret = name && store.meta.get<string>(SECRET_KEY);
  if (!name || !secret) return undefined;
  const backend = new TextDecoder().decode(fromHex(name));
  // Comparing hashes keeps the time taken from telling how much of the token was right.
  const digest = (text: string): string => store.codec.hash(fromByteString(text));
  return digest(token) === digest(sign(store, secret, backend)) ? backend : undefined;
}
