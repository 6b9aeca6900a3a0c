import type { LookupFunction } from "node:net";

const ADDRESSES = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

const lookup: LookupFunction = (_host, _options, answer) => process.nextTick(answer, null, ADDRESSES);

/** Options for a connection to this machine. A server that listens on "localhost" may have taken either address. */
export const LOOPBACK = { host: "localhost", autoSelectFamily: true, lookup };
