// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs
import type { Case } from "../../../bash/test/shell.ts";

const files = {
  "data.txt": "één\r\ntwo\nthree",
  "bytes.bin": Buffer.from([0xff, 0, 0x41]),
  "dir/a.js": "exports.a = 1; exports.main = require.main === module; exports.b = require('./b').b;",
  "dir/b.js": "#!/usr/bin/env node\nexports.b = Object.keys(require('./a.js'));",
  "dir/sub/c.json": '\ufeff{"c": [1, {"d": {"e": {}}}]}',
  "esm.mjs": "export let n = 1; export const up = () => n++; export default import.meta.url.split('/').pop();",
  "throws.mjs": "throw new Error('no');",
  "main.js": "console.log(require.main === module, process.argv.slice(2), __filename === process.argv[1], this);",
  "detected.js": "import { EOL } from 'os'; console.log(await Promise.resolve(EOL), typeof require);",
  "broken.js": "let a = ;",
  "typed/package.json": '{"type":"module","imports":{"#x":"./x.js"}}',
  "typed/x.js": "export const x = 5;",
  "typed/main.js":
    "import { x } from '#x'; import p, { named } from 'dual/sub/one'; import d from 'dual'; console.log(x, p, named, d);",
  "node_modules/dual/package.json": '{"exports":{".":{"import":"./i.mjs","require":"./r.js"},"./sub/*":"./lib/*.js"}}',
  "node_modules/dual/i.mjs": "export default 'imported';",
  "node_modules/dual/r.js": "require('child_process'); module.exports = 'required';",
  "node_modules/dual/lib/one.js": "exports.named = 1;",
};

const SCRIPTS = [
  // Values
  "console.log(1, -0, 'a', 2n, null, undefined, [1, , 'b'], { a: { b: { c: { d: 1 } } } }, Symbol('s'), /x/g, new Date(0))",
  "class A { x = 1 }; console.log(new A(), A, function f() {}, async () => {}, new Map([[1, { a: 2 }]]), new Set('ab'))",
  "const o = { get g() { return 1 } }; o.o = o; console.log(o, Object.create(null), Array.from({ length: 120 }, (_, i) => i))",
  "console.log(Buffer.from('hé'), new Uint8Array(2), { b: Buffer.alloc(1) }, new Number(1), new WeakMap())",
  "console.log(Promise.resolve({ a: 1 }), new Promise(() => {}), new Map([[1, 2]]).keys(), new Set([1]).values())",
  "console.log('%s %d %i %j %o%%', 'a', 1.5, 2.5, { a: 1 }, 'b', 'rest'); console.log(); console.log('\\ud800', '\\udc80', '\\0')",
  "console.group('g'); console.log('a\\nb'); console.groupEnd(); console.count(); console.dir({ a: { b: 1 } }, { depth: 0 })",
  "console.table([{ a: 1, b: 'x' }, { a: 22, c: [1] }, 5]); console.table({ r: [1, 2] })",
  "for (const e of [new Error('m'), new (class X extends TypeError { name = 'X' })('n')]) console.log(e.stack.split('\\n')[0], e instanceof Error)",
  "try { JSON.parse('{') } catch (e) { console.log(e.name, e.message) }",
  "console.log(['b', 'A', 'a', 'é', 'Z'].sort((a, b) => a.localeCompare(b)), (1234567.891).toLocaleString(), 5n.toLocaleString())",
  "const d = new Date('March 7, 2021 10:00'); console.log(String(d), d.toLocaleDateString('de-DE'), new Date('x'), Date.parse('2021-1-2'))",
  "console.log(new Intl.NumberFormat('en-US', { style: 'currency', currency: 'EUR' }).format(5), new Intl.DateTimeFormat().format(0))",
  "const a = { m: new Map([[1, [2]]]), d: new Date(0) }; a.a = a; console.log(structuredClone(a), (0.1 + 0.2).toFixed(20), 1e21, (255).toString(2))",
  // The event loop and the end
  "setTimeout(console.log, 1, 'late'); setTimeout(() => { console.log('t'); setImmediate(console.log, 'i') }); Promise.resolve().then(() => console.log('p')); process.nextTick(console.log, 'n')",
  "let n = 0; const t = setInterval(() => { console.log(n); if (++n > 2) clearInterval(t) }, 1); setTimeout(() => {}, 1e6).unref()",
  "process.on('beforeExit', () => console.log('before')); process.on('exit', (c) => console.log('exit', c)); process.exitCode = 3",
  "try { process.exit(4) } finally { console.log('never') }",
  "console.log('first'); null.x",
  "(async () => { throw new Error('lost') })(); setTimeout(() => console.log('never'), 50)",
  "const p = Promise.reject(1); Promise.resolve().then(() => p.catch(console.log))",
  "process.on('unhandledRejection', (r) => console.log('r', r)); process.on('uncaughtException', (e) => console.log('e', e)); Promise.reject(1); throw 2",
  "await new Promise(() => {})",
  "await 1; throw new Error('x')",
  "const f = (n) => (n ? f(n - 1) + 1 : 0); console.log(f(5000))",
  // Streams
  "console.log(fs.readFileSync(0, 'utf8'))",
  "console.log(fs.readFileSync('/dev/stdin'))",
  "let s = ''; process.stdin.setEncoding('utf8').on('data', (d) => (s += d)).on('end', () => console.log([s]))",
  "process.stdin.pipe(process.stdout); process.stdin.on('end', () => setTimeout(console.log, 1, 'still open'))",
  "for await (const piece of process.stdin) process.stdout.write(piece.toString('hex'))",
  "for await (const line of readline.createInterface({ input: fs.createReadStream('data.txt'), crlfDelay: Infinity })) console.log([line])",
  "const r = readline.createInterface({ input: process.stdin, output: process.stdout }); r.question('? ', (a) => console.log([a])); r.on('line', console.log).on('close', () => console.log('end'))",
  "await stream.promises.pipeline(fs.createReadStream('data.txt'), async function* (s) { for await (const c of s) yield `${c}`.toUpperCase() }, fs.createWriteStream('out'))",
  // Files
  "fs.writeFileSync('n', 'é'); fs.appendFileSync('n', fs.readFileSync('bytes.bin')); fs.writeFileSync('x', 'ff', { encoding: 'hex', mode: 0o700 }); fs.copyFileSync('x', 'y'); fs.renameSync('n', 'dir/n')",
  "console.log(fs.mkdirSync('p/q/r', { recursive: true }), fs.mkdirSync('p', { recursive: true })); fs.cpSync('dir', 'p/d', { recursive: true }); fs.rmSync('dir', { recursive: true }); fs.rmSync('no', { force: true })",
  "console.log(fs.readdirSync('dir', { recursive: true }), fs.readdirSync('dir', { withFileTypes: true }).map((e) => [e.name, e.isDirectory(), e.parentPath]))",
  "fs.symlinkSync('data.txt', 'l'); fs.utimesSync('l', 1, 2); const s = fs.statSync('l'); console.log(s.size, s.mtime, s.isFile(), fs.lstatSync('l').isSymbolicLink(), fs.readlinkSync('l'), fs.existsSync('no'))",
  "for (const f of ['readFile', 'readdir', 'mkdir', 'rmdir', 'unlink', 'stat', 'readlink', 'access']) for (const p of ['no/such', 'dir', 'data.txt/x', '']) try { fs[f + 'Sync'](p) } catch (e) { console.log(e.message, { ...e }) }",
  "for (const f of [() => fs.writeFileSync('dir', ''), () => fs.writeFileSync('data.txt', '', { flag: 'wx' }), () => fs.renameSync('no', 'x'), () => fs.writeFileSync('x', 1), () => fs.readFileSync(), () => fs.rmSync('dir')]) try { f() } catch (e) { console.log(e.code, e.message) }",
  "const w = fs.openSync('w', 'w'), b = Buffer.alloc(4); fs.writeSync(w, 'abcdef'); fs.closeSync(w); console.log(fs.readSync(fs.openSync('w'), b, 1, 2, 0), b)",
  "fs.readFile('data.txt', 'utf8', (e, t) => { console.log(e, [t]); fs.promises.stat('no').catch((e) => console.log(e.code)) }); console.log('first')",
  "process.chdir('dir'); await fs.promises.writeFile('here', path.basename(process.cwd())); console.log(path.relative('sub', '..'), path.parse('/a/b.c'), path.join('a', '../..', 'b/'))",
  // Modules
  "console.log(require('./dir/a'), require('./dir/sub/c'), require('dual'), require('./esm.mjs').n)",
  "for (const m of ['left-pad', './no', 'dual/r.js', 'node:no']) try { require(m) } catch (e) { console.log(e.code) }",
  "import d, { n, up } from './esm.mjs'; import { a } from './dir/a.js'; import { readFile } from 'node:fs/promises'; up(); console.log(d, n, a, await readFile('bytes.bin'))",
  "import c from './dir/sub/c.json' with { type: 'json' }; import { createRequire } from 'module'; console.log(c, createRequire(import.meta.url)('dual'))",
  "for (const m of ['./throws.mjs', 'no', './dir', './dir/a']) import(m).catch((e) => setTimeout(console.log, m.length * 5, e.code, e.name))",
  "import('./throws.mjs')",
  "import { absent } from './esm.mjs'",
  "import 'left-pad'",
  // The rest of the library
  "const u = new URL('../é?a=1#h', 'https://u:p@Example.com:443/x/y/'); u.searchParams.append('b', 'c d'); u.port = 8; console.log(u, `${u}`, url.pathToFileURL('/a b#').href)",
  "console.log(crypto.createHash('sha256').update('é').digest('hex'), crypto.createHmac('md5', 'k').update('').digest('base64url'), crypto.randomUUID().length)",
  "console.log(new TextDecoder().decode(new TextEncoder().encode('\\ufeffé')), btoa('é'), atob('6Q=='), Buffer.from('-_8', 'base64url'), Buffer.concat([Buffer.from('a')]).toJSON())",
  "assert.deepStrictEqual({ a: new Set([[1]]) }, { a: new Set([[1]]) }); assert.throws(() => assert.deepStrictEqual([1], ['1']), { code: 'ERR_ASSERTION' }); try { assert.strictEqual(1, 2) } catch (e) { console.log(e.message) } assert(0)",
  "const e = new events(); setTimeout(() => e.emit('x', 1, 2)); console.log(await events.once(e, 'x'), await util.promisify(setTimeout)(1, 'v'), querystring.parse('a=1&a=2'), process.env.GREETING)",
];

const ARGUMENTS = [
  ...SCRIPTS.map((script) => ["-e", script]),
  ["main", "-x", "é"],
  ["detected.js"],
  ["typed/main.js"],
  ["missing.js"],
  ["broken.js"],
  ["--check", "broken.js"],
  ["-c", "esm.mjs"],
  ["-p", "({ args: process.argv.slice(1) })", "a", "b"],
  ["-pe", "'text'"],
  ["-r", "./main.js", "--input-type=module", "-e", "console.log(typeof require)"],
  ["--bogus"],
];

export const CASES: Case[] = [
  ...ARGUMENTS.map((args) => ({ command: ["node", ...args], stdin: "hé\nyou\n", env: { GREETING: "héllo" }, files })),
  { command: ["node"], stdin: "console.log(__filename, process.argv.length)" },
  { command: ["node", "-", "a"], stdin: "import fs from 'fs'; console.log(process.argv.slice(1))" },
];
