/** A certificate authority for one run of the daemon. Its key stays in memory. Node can sign, but cannot write X.509. */
import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { isIPv4, isIPv6 } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";

const DAY_MS = 86_400_000;

function der(tag: number, ...parts: Uint8Array[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

const hex = (text: string): Buffer => Buffer.from(text, "hex");
const sequence = (...parts: Uint8Array[]): Buffer => der(0x30, ...parts);
const oid = (encoded: string): Buffer => der(0x06, hex(encoded));
const TRUE = der(0x01, hex("ff"));
const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const COMMON_NAME = oid("550403");
const SERVER_AUTH = oid("2b06010505070301");
const EXTENSIONS = {
  subjectKey: "551d0e",
  keyUsage: "551d0f",
  altName: "551d11",
  basicConstraints: "551d13",
  authorityKey: "551d23",
  extendedUsage: "551d25",
};

const extension = (kind: keyof typeof EXTENSIONS, value: Buffer, critical = false): Buffer =>
  sequence(oid(EXTENSIONS[kind]), ...(critical ? [TRUE] : []), der(0x04, value));
const nameOf = (text: string): Buffer => sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(text)))));
const infoOf = (key: KeyObject): Buffer => key.export({ type: "spki", format: "der" });
const idOf = (key: KeyObject): Buffer => createHash("sha256").update(infoOf(key)).digest().subarray(0, 20);
const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });

/** X.509 wants the short form for the years before 2050. */
function timeIn(days: number): Buffer {
  const text = new Date(Date.now() + days * DAY_MS).toISOString().replace(/[-:T]|\.\d+/g, "");
  return text < "2050" ? der(0x17, Buffer.from(text.slice(2))) : der(0x18, Buffer.from(text));
}

function altNameOf(host: string): Buffer {
  if (isIPv4(host)) return der(0x87, Buffer.from(host.split(".").map(Number)));
  if (!isIPv6(host)) return der(0x82, Buffer.from(host));
  const [start = "", end = ""] = host.split("::").map((part) =>
    part
      .split(":")
      .filter(Boolean)
      .map((group) => group.padStart(4, "0"))
      .join(""),
  );
  return der(0x87, hex(start + end.padStart(32 - start.length, "0")));
}

export class Authority {
  /** In PEM. */
  readonly certificate: string;
  private readonly name = nameOf(`wsd proxy ${randomBytes(4).toString("hex")}`);
  private readonly own = newKeys();
  private readonly hosts = newKeys();

  constructor() {
    this.certificate = this.issue(this.name, this.own.publicKey, 3650, [
      extension("basicConstraints", sequence(TRUE), true),
      extension("keyUsage", der(0x03, hex("0106")), true),
    ]);
  }

  /** @param host As in a URL, but with no brackets. */
  contextFor(host: string): SecureContext {
    const cert = this.issue(nameOf(host.slice(0, 64)), this.hosts.publicKey, 30, [
      extension("altName", sequence(altNameOf(host))),
      extension("extendedUsage", sequence(SERVER_AUTH)),
    ]);
    return createSecureContext({ cert, key: this.hosts.privateKey.export({ type: "pkcs8", format: "pem" }) });
  }

  private issue(subject: Buffer, key: KeyObject, days: number, extensions: Buffer[]): string {
    const ids = [
      extension("subjectKey", der(0x04, idOf(key))),
      extension("authorityKey", sequence(der(0x80, idOf(this.own.publicKey)))),
    ];
    const signed = sequence(
      der(0xa0, der(0x02, hex("02"))),
      der(0x02, hex("40"), randomBytes(15)),
      ECDSA_WITH_SHA256,
      this.name,
      sequence(timeIn(-1), timeIn(days)),
      subject,
      infoOf(key),
      der(0xa3, sequence(...extensions, ...ids)),
    );
    const whole = sequence(
      signed,
      ECDSA_WITH_SHA256,
      der(0x03, hex("00"), sign("sha256", signed, this.own.privateKey)),
    );
    const lines = whole.toString("base64").replace(/.{1,64}/g, "$&\n");
    return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  }
}
