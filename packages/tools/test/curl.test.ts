import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, type Outcome, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

/** In a process of its own, since real curl is run synchronously. It answers with the request, less what fetch adds. */
const SERVER = `
require("node:http").createServer(async (request, response) => {
  const query = new URL(request.url, "http://x").searchParams;
  let body = "";
  for await (const piece of request.setEncoding("latin1")) body += piece;
  if (query.has("hang")) return;
  if (query.has("size")) return response.end(Buffer.alloc(Number(query.get("size")), "large"));
  if (query.has("drop")) return request.socket.end();
  const shown = Object.entries(request.headers).filter(([name]) => !/^(connection|expect|sec-|accept-|pragma|cache-|content-length|transfer-)/.test(name));
  const text = [request.method + " " + request.url, ...shown.map((pair) => pair.join(": ")).sort(), body, ""].join("\\n");
  const bytes = Buffer.from(query.has("empty") ? "" : text.replace(/-{24}[0-9a-f]{16}/g, "BOUNDARY"), "latin1");
  response.sendDate = false;
  response.writeHead(Number(query.get("status") ?? 200), {
    connection: "close",
    "content-length": bytes.length,
    "content-type": "text/plain",
    ...(query.has("to") && { location: query.get("to") || request.url }),
    ...(query.has("cookie") && { "set-cookie": query.getAll("cookie") }),
  });
  response.end(bytes);
}).listen(0, "127.0.0.1", function () { console.log(this.address().port); });`;

let server;
let shell: TestShell;
let env: Record<string, string>;

beforeAll(async () => {
  server = spawn(process.execPath, ["-e", SERVER], { stdio: ["ignore", "pipe", "inherit"] });
  const [port] = await once(server.stdout, "data");
  env = { H: `127.0.0.1:${Number(port)}`, U: `http://127.0.0.1:${Number(port)}` };
  shell = new TestShell(undefined, { allow: [env.U] });
});
afterAll(() => void server.kill());

const files = { "a.txt": "one two\r\nthree&\n", bin: new Uint8Array([0, 255, 10]) };
const anyVersion = (outcome: Outcome): string => JSON.stringify(comparable(outcome)).replace(/curl\/[\d.]+/g, "curl");

describe.runIf(needs(hasReal("curl", /^curl 7\.88/), "curl 7.88"))("curl does as the real one does", () => {
  test.each([
    "$U/a/../b?q=1#part $H/second",
    "-X DELETE -H 'X-A: 1' -H 'X-B;' -H 'Accept: text/x' -A me -e http://from/ -r 0-9 $U",
    "-u 'me:sé:cret' $U; curl -s http://a:b%40@$H; curl -s --oauth2-bearer token $U",
    "-d a=1 -d @a.txt --data-raw @b --data-binary @bin -d é $U; echo in | curl -s -XPUT -d @- $U; curl -s -d '' $U",
    "--data-urlencode 'a=b c&é~' --data-urlencode =x=y --data-urlencode n@a.txt --data-urlencode 'p q' $U",
    "-G -d a=1 --data-urlencode 'b=c d/é' $U?z; curl -s --url-query 'a=b c' --url $U",
    `--json '{"a":' --json '1}' $U; curl -s -H 'Content-Type: application/json' -d '{}' $U`,
    "-F a=b -F f=@a.txt -F 'g=@bin;filename=x.png' -F 'h=<a.txt' -F 'i=@bin' -F 'j=1;type=a/b' --form-string 'k=@;x' $U",
    "-T a.txt $U/dir/; curl -s -T bin $U/name; curl -s -T none $U",
    "-o out $U -O $U/saved.txt?x $U/third; curl -s --create-dirs --output-dir d/e -o f $U?empty; curl -s -O $U/; echo $?; curl -s -o no/dir $U",
    "-i $U?status=404; curl -sI $U; curl -s -D head -o /dev/null $U; curl -s -D - $U",
    "-f $U?status=404 -o out -w '%{http_code} %{exitcode} %{errormsg}\\n'; echo $?; curl -sS --fail-with-body $U?status=500",
    '-iL -d x "$U?status=302&to=/b"; curl -sL -d x "$U?status=307&to=/b"; curl -sL -XPOST -d x "$U?status=303&to=b"',
    '"$U/?status=301&to=/b" -o /dev/null -w \'%{redirect_url} %{num_redirects}\'; curl -sSL --max-redirs 2 "$U?status=302&to"',
    "-L \"$U?status=302&to=/b\" -d abc -w '%{url_effective} %{method} %{content_type} %{size_download} %header{connection} 5%% \\t\\q{}\\n'",
    "-b 'a=1; b=2' $U; curl -s -c jar \"$U/x/y?cookie=s=1;HttpOnly&cookie=long=2;Path=/\"; curl -s -b jar $U/x/z $U/other",
    "-m 0.2 -w '%{http_code}' $U?hang; echo $?; curl -s $U?drop",
    "$U?size=2500000 -o big -w %{size_download}; md5sum big; rm big",
    "--retry 1 --retry-delay 1 -f $U?status=503",
    '"$U/a b"; echo $?; curl -s; echo $?; curl -s --bogus $U; echo $?; curl -s -m x $U; echo $?; curl -sg $U/?a[b]=1; curl -s --proto =https $U',
  ])("for `%s`", async (args) => {
    const given = { command: `curl -s ${args}`, env, files };
    expect(anyVersion(await shell.play(given))).toEqual(anyVersion(playOnDisk(given)));
  });
});

test("a URL that the network does not allow fails with 7, and auto hears of it", async () => {
  const narrow = new TestShell(undefined, { allow: [`${env.U}/api/`] });
  const denied = {
    exitCode: 7,
    stderr: expect.stringMatching(/^curl: \(7\) Network access denied: .* network\.allow\n$/),
  };
  expect(await narrow.run("curl -sS $U/other", { env })).toMatchObject(denied);
  expect(await narrow.run('curl -sSL "$U/api/?status=302&to=/other"', { env })).toMatchObject(denied);
  expect(await narrow.judge(`curl ${env.U}/other`)).toBe("might");
  expect(await narrow.judge(`curl ${env.U}/api/x`)).toBe("can");
});

test.each(["-w %{time_connect}", "-H Host:x", "-XGET -d x", "$U/[1-3]", "--http2"])(
  "`curl %s` is refused before anything is fetched",
  async (args) => {
    const outcome = await shell.play({ command: `curl -s -o out $U ${args}`, env });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.tree).toEqual({});
  },
);
