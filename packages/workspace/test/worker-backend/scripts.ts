// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bash's own expansions
/** Each runs after SETUP, and must print and exit as it does in GNU bash with GNU tools. */
export const SETUP = String.raw`
mkdir -p src/deep empty
printf 'héllo wörld\nsecond ✓ line\nÃ© stays\n' > text.txt
printf 'b\na\nc\na\n' > src/list.txt
echo 'export const a = 1' > src/a.ts
echo 'export const b = 2' > src/deep/b.ts
echo '{"name":"é✓","n":[1,2,3]}' > data.json
echo 'AP/+gMMoCmFiY+KCCu+7vw0KAAA=' | base64 -d > bin
`;

export const SCRIPTS = [
  // Text
  "cat text.txt; cat text.txt | cat > o; cat o",
  "grep -n 'ö' text.txt; grep -rl export src | sort; grep -c nothing text.txt",
  "sed 's/ö/o/' text.txt; sed -i 's/✓/✗/' text.txt; cat text.txt; cat text.txt | sed -n 1p",
  "awk '{print $2}' text.txt; cat text.txt | awk '{print $1 >> \"o\"}'; cat o",
  "jq -c '[.name, (.n | add)]' data.json; cat data.json | jq -r .name > o; cat o",
  "find . -name '*.ts' | sort; find src -type d | sort",
  "head -1 text.txt; tail -n 2 text.txt; head -c 2 text.txt; cat text.txt | tail -1",
  "sort -r data.json; sort src/list.txt | uniq; head -2 text.txt | sort -r | uniq",
  "cut -d' ' -f2 text.txt; cat text.txt | cut -d' ' -f1; cat text.txt | tr ' ' _",
  "tac text.txt; cat text.txt | tac",
  "nl text.txt; cat text.txt | nl; cat -n text.txt",
  "paste text.txt src/list.txt; cat text.txt | paste -s -",
  "fold -w 80 text.txt; cat text.txt | fold -w 80",
  "expand text.txt; cat text.txt | expand",
  "cat text.txt | tee o; cat o; cat text.txt | xargs echo",
  "wc -c < text.txt; wc -l < text.txt; md5sum text.txt; echo é | sha256sum; echo é | base64",
  "diff <(cat text.txt) text.txt && cat <(echo é)",
  'while read -r line; do echo "[$line]"; done < text.txt > o; cat o',
  'cat text.txt | while read a b; do echo "$b"; done; mapfile -t l < text.txt; echo "${l[1]}"',
  'read -ra w <<< "é ✓"; echo "${w[1]}"; exec 3< text.txt; read -u 3 x; echo "$x"',
  'x=$(cat text.txt); echo "$x"; y=$(< text.txt); echo "$y"; cat <<EOF\né $y\nEOF',
  String.raw`printf '\xc3\xa9 \xff %s\n' é`,
  String.raw`printf '\303\251 \377\n'`,
  String.raw`echo -e '\xc3\xa9 \xff'`,
  String.raw`echo $'\xc3\xa9 \xff'`,
  "touch é.txt; ls é*; find . -name 'é*'; echo é*; bash -c 'echo é; cat text.txt'",
  // Bytes
  "cat bin",
  "cat bin | cat | cat > o; cat o o; cat < bin >> o; cat o",
  "echo é; cat bin; echo ✓",
  "{ echo é; cat bin; } > o; cat o; (cat bin; cat bin) | md5sum; f() { cat bin; }; f | md5sum",
  "for i in 1 2; do cat bin; done | base64; bash -c 'cat bin' | md5sum",
  "sed s/abc/x/ bin; sed -i s/abc/y/ bin; cat bin",
  "awk 'NR == 2' bin; cat bin | awk 'NR == 2'",
  "grep -a abc bin; grep abc bin | wc -l; grep -I abc bin; grep -c abc bin; head -c 5 bin; tail -c 9 bin",
  "gzip -c bin | gunzip; gzip bin; gunzip bin.gz; cat bin; cat text.txt | gzip | zcat",
  "tar czf a.tgz bin src; mkdir o; tar xzf a.tgz -C o; cat o/bin o/src/deep/b.ts; tar xzOf a.tgz bin",
  "tar cf - bin | (cd empty && tar xf -); cat empty/bin",
  "chmod 750 src/a.ts; touch -d 2001-02-03T04:05:06Z src/a.ts; ln -s a.ts src/l; tar cf a.tar src; tar xf a.tar -C empty; cd empty/src; stat -c '%a %Y' a.ts; readlink l",
  // grep
  "mkdir .h; echo export > .h/.f; echo export > '[id].ts'; grep -r export . | sort; grep -rl export | sort; grep export '[id].ts'",
  "grep -rn export src/ --include '*.ts' --exclude-dir=deep; grep -rc a src --exclude='*.ts'; grep -rh a src/a.ts; grep -r a src/a.ts",
  "ln -s src l; ln -s ../text.txt src/t; grep -rl export . | sort; grep -Rl -e export -e second . | sort; grep -rl second l",
  "ln -s .. src/deep/up; grep -Rl export src | sort",
  "grep -r x missing; echo $?; grep a src; echo $?; grep -q a missing src/a.ts; echo $?; grep -f missing bin; echo $?; grep",
  "grep -s a missing; echo $?; grep -H a src/a.ts; grep -L a src/*.ts; grep -lZ a src/*.t*; echo a | grep --color=never a - src/a.ts",
  "seq 30 > n; grep -n -C1 '[05]$' n; grep -A2 -m2 1 n n; grep -B3 -e 2 n; grep -1 17 n; grep -vc 1 n; grep -vn -m3 -A1 1 n; grep -m0 1 n",
  String.raw`printf '\n\na\n\nb' > f; grep -n '' f; grep -nB2 a f; grep -c '^$' f; grep -v a f; grep -f /dev/null f; grep -vf /dev/null f; printf 'a\nb\0c\0' | grep -z b`,
  String.raw`echo 'a+b (c) a|b aab {1} *x ^y$ a.c \d -1' > f; for p in 'a+b' 'a\+b' '(c)' '\(a\)\{2\}' 'a|b' 'c\|x' '*x' ' ^y$ ' 'a\.c' '[\d]*' '[]{[]' '\<a\w*' '{1}' 'aa*\?b' -1; do echo "$p"; grep -o -e "$p" f; done`,
  String.raw`echo 'a+b (c) ab abcd aab {x} é_1' > f; for p in 'a+b' '\(c\)' 'ab|abcd' 'a{2}b' 'a{,1}b' '\{x}' '(a|b)+?c' 'z?ab' 'az*b' '[[:alpha:]]_[[:digit:]]' '[^ a-c]+' '^a|1$'; do echo "$p"; egrep -o "$p" f; done`,
  "grep -iw -e HÉLLO -e lin text.txt; echo 'a ab a-a _a' | grep -ow a; grep -x a src/list.txt; echo 'a.c abc' | fgrep -o a.c; grep -Fxf src/list.txt src/*.t*",
  String.raw`echo 'id=12, ID=34; x.y' > f; for p in 'id=\K\d+' '(?<==)\d+(?=;)' '(?i)id=\d' '\w+?=' '\Qx.y\E' '\x69d'; do grep -oP "$p" f; done`,
  String.raw`for p in '[a' 'a\' '\(a' '[[:no:]]'; do grep "$p" text.txt; echo $?; done; grep -E '(a' text.txt`,
  // find
  "ln -s src l; ln -s no m; find . -type l | sort; find l; find l/ -type f | sort; find -L . -name a.ts | sort; find src/ -maxdepth 1 -mindepth 1 | sort",
  String.raw`find . -name deep -prune -o -type f \( -iname '*.TS' -o -name '[!a-c]*.???' \) -print | sort; find . ! -path './s*' -name '*t*t' -or -empty | sort`,
  String.raw`find . -regex '.*/[ab]\.\(ts\|js\)' | sort; find . -regextype posix-extended -iregex '.*(LIST|data)\..{3,4}' | sort; find . -regex a.ts`,
  "touch -d 2001-02-03T04:05:06Z bin; chmod 755 bin; find . -mtime +1; find . -type f -mmin -5 -size -20c | sort; find . -type f -size -1k; find . -type f -perm -u+x -perm 755 -perm /011; find . ! -newer bin; find . ! -newermt 2002-01-01",
  String.raw`touch -d 2001-02-03T04:05:06Z src/a.ts; find src -name a.ts -printf '%p %P %f %h %5s %-3d|%m %M %y %T@ %TY-%Tm-%Td %T+ %t\t%%\0\n'; find src/deep -depth -print0; find src -print -quit`,
  String.raw`find . -type f -exec grep -q export {} \; -exec echo '<{}>' \; | sort; find src -name '*.ts' -exec cat {} + | sort; find . -name bin -exec cat {} \; ; find src -name b.ts -execdir ls {} \; ; find bin -exec false {} +`,
  "find src -name '*.ts' -delete; find . -type d -empty -delete; find . | sort; find . -delete; ls",
  "find missing bin; echo $?; find . -bad; echo $?; find . -name; echo $?; find '' -delete; find . -name src -prune -o -delete; ls",
  String.raw`X=1; export Y=2; find bin -exec bash -c 'echo "$X$Y $1"' _ {} \;`,
  "touch -d 2001-02-03T04:05:06Z bin; touch src/x; cp -p bin src/b; find src -name b -printf '%TF\\n'; find src -type f -cmin -5 | sort",
  "printf 'a%.0s' {1..5000} > f; grep -cE '(a*)*(a+)+[b]' f; touch $(head -c 200 f); find . -name '*a*a*a*a*a*a*a*a*a*b'",
  "seq 300 > a; cp a b; cp a /dev/null; seq 400 > c; head -c 900 /dev/zero >> c; echo 7 > d; grep -rac '^7$' . | sort; cat [a-d] | md5sum",
  // Globs and listings
  "echo src/*.ts src/*/*.ts *.none; shopt -s globstar; echo **/*.ts",
  "touch '[id].tsx' .hidden; ls '[id].tsx'; ls; ls -A; ls -a empty; ls -R src; ls src text.txt empty; ls -d src; ls -F",
  "ls missing",
  "touch -d 2001-01-01 text.txt; touch -d 2002-01-01 bin; ls -t text.txt bin; ls -Sr text.txt bin",
  "chmod 4751 bin; ln bin hard; ln -s bin soft; ls -l bin | cut -c1-12; ls -l soft | grep -o 'soft.*'",
  // Links, modes and times
  "ln text.txt hard; echo more >> hard; cat text.txt; stat -c %h hard; [ hard -ef text.txt ] && rm text.txt; stat -c %h hard",
  "ln -s nowhere l; [ -L l ] && [ ! -e l ] && mv l m; stat -c '%F %s' m; echo x > m; cat nowhere; rm nowhere m; ls",
  "ln -s src l; rm l; ls src; ln -s src l; ln -sfn empty l; readlink l; ln -s ../text.txt empty; cat l/text.txt",
  "chmod 700 src/a.ts; touch -d 2001-02-03T04:05:06Z src/a.ts; cp -p src/a.ts p; cp src/a.ts q; stat -c '%a %Y' p; stat -c %a q; [ q -nt p ]",
  "ln src/a.ts src/h; ln -s a.ts src/l; cp -a src o; stat -c %h o/h; readlink o/l; cp -r src r; stat -c %h r/h; cp src/l f; stat -c %F f",
  "cp -r src empty; cp -r src/. empty; cp -n text.txt bin; find empty | sort; wc -c < bin",
  "cp -r src src/deep/x",
  "cp src o; echo $?; cp bin bin; echo $?; cp bin nodir/; echo $?; mv src src/deep; echo $?; rm src; echo $?; rmdir src",
  "mv src/a.ts text.txt empty/; mv src empty; mv -n bin data.json; find . | sort",
  "rm -rf src missing ''; rm -r .; echo $?; rm -d empty; ls",
  "printf '#!/bin/bash\\necho ran $1\\n' > s; ./s; echo $?; chmod +x s; ./s it; ./s again | cat",
  // Devices and control flow
  "echo a > /dev/null; cat /dev/null; cat nothing 2> /dev/null; cp /dev/null bin; wc -c < bin; ln -s /dev/null n; echo x > n; cat n",
  "echo é | cat /dev/stdin; echo b | tee /dev/stderr 2> /dev/null; head -c 2000000 /dev/zero | wc -c; head -c 9 /dev/urandom | wc -c",
  "echo x > nodir/f; echo went on $?; echo x > src; echo $?",
  "f() { echo in; } > o; f; echo out; cat o; { echo a; echo b >&2; } 2> e > o; cat e o",
  "x=$(echo a; for i in 1 2; do echo $i; done); echo \"<$x>\"; eval 'echo b' > o; echo $(eval 'echo c'; bash -c 'echo d'); cat o",
  "echo a; exec > o; echo b; for i in 1; do echo c; done; grep -q b o && grep -q c o",
  "find src -name '*.ts' -exec cat {} \\; | sort; echo 1 2 | xargs -n1 bash -c 'echo $0' | tac",
  "echo a; false | true; echo ${PIPESTATUS[@]}; (echo b; exit 3); echo $?; set -e; echo c; false; echo d",
  "yes | head -2; [[ -d . ]] && echo y; exit 7",
];
