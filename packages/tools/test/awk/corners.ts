/** Programs, one to a line, for the parts of the language that the generator leaves out. */
export const CORNERS: Record<string, string> = {
  "operators bind as in gawk": String.raw`
    BEGIN{print -2^2, 2^-1, !x+1, 1 -1, 1" "-1, 2^3^2, 2**3, - - 1, 1 in a, 1<2?"a":"b", 1 !0, 1 ++x, 7%-3, -7%3}
    {i=1; print $i++, i, $++i, $NF-1, -$1, $i^2, $+1, $$NF}
    BEGIN{print x = 3, 1 && y = 4, z ? 1 : w = 5; x ^= 2; x **= 2; x /= 3; x %= 5; print x, y, w}
    BEGIN{a[1,2]; print (1,2) in a, (2,1) in a, 1 in a == 0; print (1)(2), (1,2) in a ? "y" : "n"; print(1,2) > "o"}
    BEGIN{i=1; a[i++]=i; for (k in a) print k, a[k]; x=1; x+=x++; print x; print length length, length()}
    BEGIN{print 011, 0x11, 1e3, 1.e1, .5, 09, 1e, 100000000000000000000, 2^53+1, 0.1+0.2, 1/3, -0, 1e-7, 1.1^50}
    {print > "o" ".txt"; print $1 > $1 ".out"; printf("%s\n", $2) >> "o.txt"}
    BEGIN{while (i++ < 3); print i; for (;;) break; do i--; while (i); if (0) ; else print "e"}
    BEGIN{x["a"]; delete(x); print length(x)} END{print NR, $0, NF};;
    $1 ~ "^b" && /=/ || /[/]/ {print} /a\/b/`,
  "mistakes in a program give gawk's exit code": `
    BEGIN{print 1<2<3}
    BEGIN{print "a"; print 1/0}
    {print $1/0}
    BEGIN{print "a"; x=0; print 1%x}
    BEGIN{print "a"; f(1)}
    BEGIN{print "a"} /(/
    BEGIN{print "a"; r="("; print "a" ~ r}
    BEGIN{print "a}
    {print $1
    BEGIN
    BEGIN{next}
    {break}
    {return}
    function f(a,a){}
    function f(){} BEGIN{f=1}
    BEGIN{print substr("a")}
    BEGIN{print "a"; x=1; x[1]=2}
    BEGIN{print "a"; x[1]=2; print x}
    BEGIN{print $(-1)}
    BEGIN{printf "a%s%s", 1}
    BEGIN{print "a"; print > "no/such"}
    BEGIN{print "a"; print > ""}
    {if (1) print else print}
    {print $1,}
    {index=1}
    BEGIN{exit 300} END{print "e"; exit}`,
  "functions share arrays and copy scalars": `
    function f(a, n) {a[n]=n; n++} BEGIN{n=1; f(b, n); print b[1], n}
    function g(b) {split("x y", b)} function f(a) {g(a)} BEGIN{f(c); print length(c), c[2]}
    function fib(n) {return n<2 ? n : fib(n-1)+fib(n-2)} BEGIN{print fib(15)}
    function d(n) {return n ? 1+d(n-1) : 0} BEGIN{print d(20000)}
    function f() {x++; return x} BEGIN{print x, f(), x f() x, (0 && f()), (1 || f()), a[f()]=f(), x; for (k in a) print k}
    function skip() {next} NR==1{skip()} {print}
    function quit() {exit 3} {print 1 quit()} END{print "end"}
    function f(a) {return a} BEGIN{print f(1,2), "[" f() "]"}
    function w(t, k) {for (k in t) if (isarray(t[k])) w(t[k]); else print k, t[k]} BEGIN{a[1][2]=3; a["x"]=4; w(a)}
    function f(r) {r["k"]=1} BEGIN{f(a[1]); print a[1]["k"], length(a[1]), ("k" in a[1]); delete a[1]["k"]; print length(a)}
    BEGIN{print length(u); u[1]=1; print length(u)}
    function n(a) {return length(a)} BEGIN{print n(u); u[1]; print n(u)}`,
  "for-in takes gawk's order": `
    BEGIN{for (i=0;i<3000;i++) a["k" i*7]; for (i=0;i<3000;i+=3) delete a["k" i]; a["é"]; for (k in a) print k}
    BEGIN{for (i=1;i<900;i++) a[i*i*37%1000003]; for (i=1;i<900;i+=2) delete a[i*i*37%1000003]; a["x"]; for (k in a) print k}
    BEGIN{for (i=1;i<300;i++) a[-i*13]; for (i=1;i<300;i+=7) delete a[-i*13]; a[5]; a["s"]; for (k in a) print k}
    BEGIN{for (i=0;i<40;i++) a[1700000000+i*86400]; a[2^31]; a[20240115]; for (k in a) print k}
    BEGIN{a[1]; a["x"]; a["y"]; delete a[1]; a[3]; a[2]; for (k in a) print k, k<10}
    function c(i,x,j,y) {return length(x)-length(y)} {a[$1]=$0} END{PROCINFO["sorted_in"]="c"; for (k in a) print k}
    BEGIN{split("type num str",o); split("10 b 9 b 1e1 10",a); a["x"]=10; for (i=0;i<6;i++) {PROCINFO["sorted_in"]="@val_" o[i%3+1] (i<3?"_asc":"_desc"); for (k in a) print k}}
    BEGIN{split("x 7 b 42 -5 100",s); PROCINFO["sorted_in"]="@val_num_desc"; for (i=1;i<7;i++) {a[s[i]]=1; b[s[7-i]][1]}; for (k in a) print k; for (k in b) print k}
    BEGIN{a[9]=a[10]=a[2]=a["1x"]=1; PROCINFO["sorted_in"]="@val_type_asc"; for (k in a) print k}
    BEGIN{split("10 b 9 A 1e1 -1",a); n=asort(a,b,"@val_type_desc"); for (i=1;i<=n;i++) print b[i]}`,
  "conversions are gawk's": String.raw`
    BEGIN{printf "%d %d %x %c %c %5s %.1s %i %u %o\n", 1e30, -log(0), -1, 233, "éa", "é", "😀a", 2.9, -3, 2^63}
    BEGIN{printf "%5% %k %ld %lld %-3z|%", 1, 2; printf "%2$s %1$s\n", "a", "b"; printf "%*d|%.*f\n", -4, 1, 2, 0.125}
    BEGIN{printf "%c%c%c%c%c|%+.0d|%#.0o|%#x|%05.2d|%+u|%a\n", 256, 55296, "", -1, x, 0, 0, 0, 4, 5, 0.3}
    BEGIN{printf "%.0f %.0f %.1f %.2e %g %#g %.3g %5d|%E\n", 0.5, 2.5, 0.25, 1.125, 1e-5, 1, 999.5, log(0), -log(0)}
    BEGIN{CONVFMT="%.2f"; a[0.123]; for (k in a) print k; x=0.5; print x "", x; OFMT="%d"; print 2.5, 17 ""}
    BEGIN{print "1e3"+0, ".5."+0, "+inf"+0, "inf"+0, " 1 "+0, "0x1A"+0, "a\tb\101\x41\q\/", sqrt(-1)}
    BEGIN{print compl(0), compl(5), lshift(1,62), xor(1,2,4), strtonum("0x1f"), strtonum("017"), exp(1), atan2(0,-1)}
    BEGIN{print rand(), srand(7), rand(), srand(0), rand(), srand(-3), rand()}
    BEGIN{print mktime("2020 13 1 0 0 0"), mktime("x"), strftime("%c %Z %j", 86400), strftime("%Z", 0, 1)}
    NF {print typeof($1), typeof($2), typeof(1), typeof("a"), typeof(ENVIRON)}`,
  "records and fields follow their separators": String.raw`
    {$5=""; print NF, ($4==0), ($7==0); OFS="-"; print; $1=$1; OFS=":"; print; NF=2; print; $2=0.123456789; print $2}
    {FS=":"; print $1; $0=$0; print $1; $0=10; print $0<9; $0="10"; print $0<9, $1<9}
    {sub(/x/,"",$5); print NF, $0; printf "%#.0o %#x %.0x %#.3o\n", 0.1, 0.5, 0.5, 8}
    BEGIN{print match("éé",/$/), match("ééa",/a(x?)/,m), m[1,"start"], match("\377",/x?/)}
    BEGIN{RS="^$"} {print length($0), NR}
    BEGIN{RS="[0-9]+"} {print NR, $0, RT}
    BEGIN{RS=""; FS=":"} {print NF, length(RT)}
    NR==1{RS=" "} {print NR ": " $0}
    BEGIN{print split(" a b ",a," ",s), length(s), split("a.b",a,/./), split("abc",a,//), split("abxc",a,"x*"), split("",a)}
    BEGIN{s="abc"; gsub(/b/,"[\\\\&|\\&|\\\\\\&|\\q|\\\\q|\\\\\\\\]",s); print s; s="abc"; print gsub(/b*/,"-",s), s}
    BEGIN{s="é😀"; print gsub(/x*/,"",s), gsub(/^/,"-",s), gsub(/[0-9]*/,"-",s), s; print index("abc",""), substr("hello",0,2), substr("hello",1.5,2.5), "d"~/\d/}
    BEGIN{ARGV[1]="f"; ARGV[2]=""; ARGV[3]="n=2"; ARGV[4]="f"; ARGC=5} {print FILENAME, FNR, NR, n, ARGIND}
    BEGIN{ARGV[1]="none"; ARGV[2]="f"; ARGC=3} BEGINFILE{if (ERRNO) nextfile} {print} ENDFILE{print FILENAME}
    BEGIN{getline; print; getline x; print x, NR; print getline < "none", ERRNO; print getline y < "f", y, NR}
    function f() {return 1} function g() {return f() f() (getline) f()} BEGINFILE{x = f() + f() 7 f()} BEGIN{print g()}
    {NR=NR*2} END{print NR; print getline, FILENAME}`,
  "commands get and give their data in gawk's order": `
    {print | "sort -r"} END{print "last"}
    BEGIN{print "first"} {print | "sort"} END{print close("sort"); print "last"}
    BEGIN{print "b" | "sort"; print "c" | "sort -r"; print "a"}
    BEGIN{"echo " "a" | getline x; print x; while ("seq 3" | getline > 0) print $1, NR; print close("seq 3"), close("x")}
    BEGIN{printf "a"; print system("echo b; exit 3"); print "x" | "cat; exit 2"; print close("cat; exit 2"), fflush("zz")}
    BEGIN{print "a" > "t"; close("t"); print "b" >> "t"; system("cat t"); print "c" > "/dev/stdout"; print "d" | "cat 1>&2"}
    BEGIN{ENVIRON["X"]="y"; system("echo $X"); "seq 100000" | getline; print}
    BEGIN{print system("kill $$"), system("exit 143"), system("kill -9 $$"); c="while :; do echo; done"; c | getline; print close(c)}
    BEGIN{for (i=0;i<30000;i++) print i | "tail -n 1"}`,
};

export const programsIn = (list: string): string[] => list.trim().split(/\n\s*/);

export const INPUT = "b:x 2 3\na/b 10 1\n\n\nc=d:e 1\n";
