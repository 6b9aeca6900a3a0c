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
  "grep abc bin | wc -l; head -c 5 bin; tail -c 9 bin",
  "gzip -c bin | gunzip; gzip bin; gunzip bin.gz; cat bin; cat text.txt | gzip | zcat",
  "tar czf a.tgz bin src; mkdir o; tar xzf a.tgz -C o; cat o/bin o/src/deep/b.ts; tar xzOf a.tgz bin",
  "tar cf - bin | (cd empty && tar xf -); cat empty/bin",
  "chmod 750 src/a.ts; touch -d 2001-02-03T04:05:06Z src/a.ts; ln -s a.ts src/l; tar cf a.tar src; tar xf a.tar -C empty; cd empty/src; stat -c '%a %Y' a.ts; readlink l",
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
