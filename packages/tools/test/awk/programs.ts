/** Makes awk programs and their input: the one-liners that agents write, and random nests of the whole language. */
import { Buffer } from "node:buffer";
import type { Case } from "../../../bash/test/shell.ts";
import type { Random } from "../generated.ts";

const WORDS = "foo bar baz Foo ERROR warn alpha beta a b x1 def import end # a.b /usr/bin key=val 2024-01-15".split(
  " ",
);
const NUMBERS = "0 1 2 3 7 10 42 -5 3.14 0.5 2.50 007 1e3 +4 .5 100 1234567 0x1A 12abc 99999999999 1.005".split(" ");
const UNUSUAL = ["é", "日本", "😀", "Émile", '"q"', '"a,b"', "", "a\\b", "&", "%s"];
const PATTERNS =
  String.raw`foo ^foo bar$ ^# ^$ [0-9]+ ^[a-z]+$ foo|bar ^\s*$ [[:space:]]+ [[:upper:]] a.b \. \/ o* (a|b)+ \r$ [,;] \t . ^.. [^,]* (fo)(o?) [0-9]{2,} \<b \w+ x? ERROR|warn ([a-z]+)=(.*) é [^a-z] ^ $`.split(
    " ",
  );
const STRINGS = ["", " ", "foo", "bar", "a", "10", "9", "3x", "-", ",", ":", "\\t", "\\n", "é", "A", "a b c", "1.0"];
const REPLACEMENTS = ["", "X", "[&]", "\\\\&", "&&", "\\\\\\\\&", "-", "\\n", "a\\\\b", "é"];
const SEPARATORS = [",", ":", "\\t", ";", "|", " ", ", *", "[,:]", "[ \\t]+", "=", ".", "", "o+", "[ ]"];

function table(random: Random, separator: string): Uint8Array {
  const bytes = random.chance(0.08);
  const field = () => {
    if (bytes && random.chance(0.15)) return Buffer.from(random.pick(["\xff", "caf\xe9", "\xc3"]), "latin1");
    return Buffer.from(random.pick(random.chance(0.08) ? UNUSUAL : random.pick([WORDS, NUMBERS])));
  };
  const ending = random.chance(0.1) ? "\r\n" : "\n";
  const lines = random.several(0, 8, () => {
    const fields = random.several(random.chance(0.15) ? 0 : 2, random.chance(0.15) ? 2 : 5, field);
    const indent = random.chance(0.1) ? random.pick(["  ", "\t"]) : "";
    return `${indent}${fields.map((bytes) => bytes.toString("latin1")).join(separator)}${ending}`;
  });
  return Buffer.from(random.chance(0.15) ? lines.join("").replace(/\r?\n$/, "") : lines.join(""), "latin1");
}

class Writer {
  private depth = 0;
  private loops = 0;
  inFunction = false;

  constructor(private readonly random: Random) {}

  /** Fills each `<kind>` of one of the forms. */
  fill(forms: string[]): string {
    this.depth++;
    const text = this.random.pick(forms).replace(/<([a-zA-Z]+)>/g, (_, kind) => this.make(kind));
    this.depth--;
    return text;
  }

  private make(kind: string): string {
    const { random } = this;
    const deep = this.depth > 4 || random.chance(0.4);
    switch (kind) {
      case "n":
        return String(random.between(1, 4));
      case "re":
        return `/${random.pick(PATTERNS)}/`;
      case "str":
        return `"${random.pick(STRINGS)}"`;
      case "rep":
        return `"${random.pick(REPLACEMENTS)}"`;
      case "sep":
        return `"${random.pick(SEPARATORS)}"`;
      case "var":
        return random.pick(["x", "y", "s", "v"]);
      case "f":
        return random.pick(["$1", "$1", "$2", "$2", "$3", "$NF", "$0", "$6", "$(NF>1?NF-1:1)"]);
      case "op":
        return random.pick(["<", "<=", "==", "==", "!=", ">=", ">"]);
      case "fmt": {
        const flags = random.pick(["", "", "", "-", "0", "+", " ", "#", "-+"]);
        const size = random.pick(["", "", "5", "10", ".2", "8.3", ".0", "3.1"]);
        return `%${flags}${size}${random.pick([..."sssdddffgexXoicuEG"])}`;
      }
      case "place":
        return this.fill(["<var>", "<var>", "<f>", "a[<atom>]", "a[<atom>,<atom>]"]);
      case "atom":
        return this.fill(["<f>", "<f>", "<var>", "<n>", "<str>", "NR", "NF", "FNR", "0.1", "2.5", "1e6", "0"]);
      case "e":
        return deep ? this.make("atom") : this.fill(this.inFunction ? EXPRESSIONS : [...EXPRESSIONS, "f(<e>, <e>)"]);
      case "c":
        return this.fill(this.depth > 3 ? CONDITIONS.slice(0, 8) : CONDITIONS);
      case "i":
        return `i${this.loops}`;
      case "body": {
        this.loops++;
        const body = this.fill(["<s>", "{ <s>; <s> }", "{ if (<c>) continue; <s> }", "{ <s>\nif (<c>) break }"]);
        this.loops--;
        return body;
      }
      default:
        return this.fill(deep ? SIMPLE : [...SIMPLE, ...COMPOUND]);
    }
  }
}

const lines = (text: string): string[] => text.trim().split(/\s*\n\s*/);

// gawk 5.2.1 prints freed memory when `gensub` finds no match in a number, so it is given only strings.
const EXPRESSIONS = lines(String.raw`
  <e> + <e>
  <atom> - <atom>
  <atom> * <e>
  (<e>) / <n>
  (<e>) % <n>
  <atom> ^ <n>
  (-<atom>)
  <e> <atom>
  <atom> " " <e>
  (<c>)
  (<c> ? <e> : <e>)
  (<place>++)
  (--<place>)
  (<place> = <e>)
  length(<e>)
  length()
  length(a)
  int(<e>)
  substr(<e>, <n>)
  substr(<e>, <e>, <e>)
  substr(<f>, 1, length(<f>) - 1)
  index(<e>, <str>)
  toupper(<e>)
  tolower(<f>)
  sprintf("<fmt>", <e>)
  split(<e>, p) p[<n>]
  split(<f>, p, <sep>) p[<n>]
  split(<f>, p, <re>, q) p[<n>] q[1]
  patsplit(<f>, p, <re>) p[1]
  match(<e>, <re>) RLENGTH
  (match(<f>, <re>, m) ? m[0] m[1] m[1,"start"] : "no")
  gensub(<re>, <rep>, "g", <f>)
  gensub(<re>, "<\\1|\\0>", <n>, (<e>) "")
  gsub(<re>, <rep>, <place>)
  a[<atom>]
  sqrt(NR)
  and(NR, <n>) or(NF, 8) lshift(NR, <n>)
  strtonum(<f>)
  strftime("%F %T", NR * 86461, 1)`);

const CONDITIONS = lines(`
  <re>
  !<re>
  NR <op> <n>
  <f> ~ <re>
  <f> !~ <re>
  <f> <op> <atom>
  NF
  !<var>
  (<e>) <op> (<e>)
  <f> ~ <sep>
  (<atom>) in a
  !seen[<f>]++
  NR % 2
  <c> && <c>
  <c> || <c>
  !(<c>)
  length(<f>) <op> <n>`);

const SIMPLE = lines(String.raw`
  print
  print <e>
  print <e>, <e>
  print(<e>, <atom>)
  printf "<fmt>\n", <e>
  printf("<fmt>|<fmt> ", <e>, <e>)
  <place> = <e>
  <place> = <e>
  <place> += <e>
  <var> *= <atom>
  <place>++
  a[<f>] = a[<f>] " " <f>
  sub(<re>, <rep>)
  gsub(<re>, <rep>)
  gsub(<re>, <rep>, <place>)
  gsub(<sep>, <rep>, <f>)
  $1 = $1
  NF = <n>
  delete a[<atom>]
  print <e> > "out"
  print <e> >> ("o" NF)
  print <atom> > "/dev/stderr"
  getline <var> < "b"`);

const COMPOUND = lines(`
  if (<c>) <s>
  if (<c>) { <s> } else { <s>; <s> }
  if (<c>) print <e>; else <s>
  for (<i> = 1; <i> <= NF && <i> < 6; <i>++) <body>
  for (<i> = NF; <i> > 0; <i>--) printf "%s%s", $<i>, (<i> > 1 ? OFS : ORS)
  { <i> = 0; while (<i>++ < <n>) <body> }
  { <i> = 0; do { <body> } while (++<i> < 2) }
  for (k in a) print k, a[k]
  for (k in a) if (<c>) delete a[k]
  switch (<atom>) { case 1: <s>; break; case "foo": <s>; case <re>: <s>; break; default: <s> }
  delete a`);

const RULES = lines(`
  <c>
  { <s> }
  { <s>; <s> } 1
  <c> { <s> }
  <c> { <s>; next }
  <c>, <c>
  <c>, <c> { <s> }
  <c> { <s>; exit <n> }
  <c> { nextfile }
  <c> { getline; <s> }
  <c> { if ((getline y) > 0) print y, NR }
  BEGIN { <s> }
  END { <s> }
  END { print x, y, NR, $0; for (k in a) print k, a[k] }
  BEGINFILE { print FILENAME, FNR } ENDFILE { print FNR }`);

const SETTINGS = lines(String.raw`
  OFS = <str>
  FS = OFS = ","
  FS = <sep>
  ORS = <str>
  RS = ""
  RS = ""; FS = "\n"
  RS = "\r?\n"
  RS = <sep>
  IGNORECASE = 1
  OFMT = "%.2f"
  CONVFMT = "%.3g"
  SUBSEP = ":"
  FIELDWIDTHS = "<n> <n> 1:<n> *"
  FPAT = "([^,]*)|(\"[^\"]+\")"
  PROCINFO["sorted_in"] = "@ind_str_asc"
  PROCINFO["sorted_in"] = "@ind_num_desc"
  PROCINFO["sorted_in"] = "@val_num_desc"
  PROCINFO["sorted_in"] = "@val_str_asc"`);

const ONE_LINERS = lines(String.raw`
  {print <f>}
  {print <f>, <f>}
  NR>=<n> && NR<=<n> {print NR": "$0}
  <re>{f=1} f{print} <re>{f=0}
  <re>{f=1;next} <re>{f=0} f
  {s+=<f>} END{print s, (NR ? s/NR : 0)}
  {s+=<f>} END{printf "%.2f\n", s}
  {c[<f>]++} END{for (k in c) print c[k], k}
  {for(i=1;i<=NF;i++) c[$i]++} END{for (w in c) printf "%-10s %d\n", w, c[w]}
  {t[<f>]+=<f>} END{n=asorti(t,k); for(i=1;i<=n;i++) print k[i], t[k[i]]}
  {l[NR]=<f>} END{n=asort(l); for(i=1;i<=n;i++) print l[i]}
  {g[$1][$2]++} END{for(i in g) for(j in g[i]) print i, j, g[i][j]}
  NR==FNR{k[<f>]=<f>;next} <f> in k{print $0, k[<f>]}
  length > m {m = length; l = $0} END {print m, l}
  NR==1 || <f> > m {m=<f>} END{print m}
  NR==<n>{print "    inserted"} {print}
  {l[NR]=$0} END{for(i=NR;i>=1;i--) print l[i]}
  {sub(/\r$/,"")} 1
  {gsub(/^[ \t]+|[ \t]+$/, ""); print}
  {$<n>=""; print}
  match($0, <re>) {print substr($0, RSTART, RLENGTH)}
  {while (match($0, /[0-9]+/)) {print substr($0, RSTART, RLENGTH); $0 = substr($0, RSTART + RLENGTH)}}
  {printf "%s%s", sep, <f>; sep=","} END{print ""}
  FNR==1{print "==> " FILENAME} {print FNR, RT == "\n"}
  NR==1{for(i=1;i<=NF;i++) h[$i]=i; next} {print $h["foo"]}
  BEGIN{while ((getline l < "b") > 0) n++; close("b"); print n}
  {o+=gsub(/o/,"o"); print o}
  BEGIN{srand(<n>)} {print int(rand()*100)}
  function r(n) {return n<2 ? 1 : n*r(n-1)} {print r(NF*<n>)}`);

export function awkCase(random: Random): Case {
  const writer = new Writer(random);
  let program = random.chance(0.4)
    ? writer.fill(ONE_LINERS)
    : random.several(1, 3, () => writer.fill(RULES)).join(random.pick(["\n", "; "]));
  if (random.chance(0.25)) program = `BEGIN { ${writer.fill(SETTINGS)} } ${program}`;
  writer.inFunction = true;
  if (/\bf\(/.test(program)) program += `\n${writer.fill(["function f(x, t,  y) { <s>; return t <e> }"])}`;
  const separator = random.pick([" ", " ", " ", ",", ",", "\t", ":", "  "]);
  const options = [
    ...(separator.trim() && random.chance(0.8) ? [`-F${separator}`] : []),
    ...(random.chance(0.1) ? ["-F", random.pick(SEPARATORS)] : []),
    ...(random.chance(0.2) ? ["-v", `v=${random.pick([...STRINGS, ...NUMBERS])}`] : []),
  ];
  const operands = random.pick([[], [], ["a"], ["a"], ["a", "b"], ["b", "v=2", "-"]]);
  if (operands[0] === "a" && random.chance(0.1)) options.push("-i", "inplace");
  return {
    command: ["gawk", ...options, program, ...operands],
    stdin: operands[0] === "a" ? undefined : table(random, separator),
    files: { a: table(random, separator), b: table(random, separator) },
    env: random.chance(0.08) ? { LC_ALL: "C" } : {},
  };
}
