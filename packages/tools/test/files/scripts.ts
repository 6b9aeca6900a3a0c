/** Scripts for the tools for files. Each line runs in a new directory, after `SETUP`. */
export const FILES = { a: "one\n", b: "two two\n", "d/x": "x", "d/e/y": "y".repeat(5000), ".h": "", "s p": "" };
export const SETUP = "chmod 755 .; ln -s d l; ln -s a la; ln -s no m; mkdir z; exec 2>&1";

const lines = (text: string): string[] => text.trim().split("\n");

const DATES = "touch -h -d '2001-02-03 04:05:06.5' * .h . d/*; touch -d 2002-01-01 b";

export const SCRIPTS: Record<string, string[]> = {
  ls: lines(String.raw`
ls; ls -A; ls -a z; ls -R d z; ls d a z; ls -d d l; ls -F; ls -p; ls --file-type; ls l; ls -F l; ls l/; ls -r; ls m
ls missing a; echo $?; ls a/; ls ''; echo $?; ls -L; ls -LF; echo $?; ls -H m; ls -R; ls -Ra d/; ls -RL l
${DATES}; ls -go; ls -goA d; ls -goh d/e; ls -gos a d l; ls -goF; ls -gop; ls -goL; ls -god . d; ls -go z; ls -go --si d/e
${DATES}; ls -t; ls -tr; ls -S; ls -go --full-time a; ls -go --time-style=long-iso a; ls -go --time-style=+%Y b; ls -go --time-style=iso a; TZ=EST5 ls -go --full-time a
touch a.z b.a v10 v9 B é 日本; ls -X; ls -v; ls; ls --group-directories-first; ls -r --group-directories-first; ls --sort=width
touch {1..30}long-name é 日本; ls -C; ls -x; ls -m; ls -Cw 30; ls -xF -w 41; COLUMNS=50 ls -m; ls -C -w0; ls -sC; ls -C z
touch $'n\nl' "it's" $'\377' 'q"' é 'a~'; ls -b; ls -Q; ls -q; ls --quoting-style=shell-escape; ls -B; LC_ALL=C ls -b; rm $'\377'
ls -I 'l*' --hide=a; ls -A --hide=a -I '*h'; ls -s; ls -sh d/e; ls -s --block-size=K d/e; ls --color=auto; ls --color=always; ls -1 --format=commas
ln -s .. d/up; ls -RL d/e d; echo $?; chmod 4751 a; chmod 1777 z; ls -ld a z | cut -c1-12; ls -l /dev/null | cut -c1-10
`),
  stat: lines(String.raw`
stat -c '%n %s %a %A %F %h %b %B %f %N' a d l m .h 's p'; stat -L -c %F l m; stat -c %F l/; stat missing; echo $?
touch -d '2001-02-03 04:05:06.123456789' a; stat -c '%y|%Y|%x|%.3Y|%.Y|%15.2Y|%-15.2Y|%.12Y' a; TZ=JST-9 stat -c %y a
stat --printf '%5s|%-5s|%05s|%#a|%04a|%.2n|%10n\t\x41\101\\\n' a; stat -c 'a\n%%%q' a; stat -c %F - < a; stat -c '%F %t %T' /dev/null; stat -c % a
`),
  cp: lines(`
cp a n; cp a b; cp a d; cp -t z a b; cp -T a z; cp a b n; cp a b nope; cp a nope/; cp a nope/x; cp missing x; cp d x; cp a a; cp a la; cp la a; echo $?
cp la n; cp -P la o; cp -d m p; cp m q; cp b la; cp b m; cp -P la a; cp -r l r; cp -rH l s; cp -rL l t; cp -r l/ u; cp -P m b
cp -r d n; cp -r d n; cp -r d/. z; cp -rT d o; cp -r d a; cp -r d/ p/; cp -r z/.. nope/x; cp -r d d z
ln a d/h; ln d/x d/x2; cp -a d n; cp -rp d o; cp -r d p; cp -rd d q; stat -c %h n/x o/x p/x q/x; cp -a a d/h z; stat -c %h z/a
chmod 4777 a; touch -d 2001-01-01 a d d/x; cp a n; cp -p a o; cp --preserve=timestamps a p; cp -r --preserve=mode d q; cp --no-preserve=mode a r; cp -a d s; stat -c %Y o p s s/x
umask 077; cp a n; cp -r d o; cp /dev/null p; umask 0; chmod 666 a; cp a q
cp -n a b; cp -v a n; cp -rv d/e z; cp -bv a b; cp --backup=numbered a b; cp -b a b; cp -S .old a n; cp -nb a b; cp -v --remove-destination a la; cp -bv n n
touch -d 2001-01-01 a d/x; cp -uv a b; cp -uv b a; cp -r d n; echo new > d/x; touch -d 2000-01-01 d/x; cp -ru d/. n
echo y | cp -i a b; echo n | cp -i a d/x; cp -i a .h; echo $?; cp -l a n; cp -s a o; cp -s a d/o; cp -l a b; cp -lf a b; cp -rl d p; stat -c %h a p/x
cp --parents d/e/y z; cp -rv --parents d/x l/e z; cp --parents a b; mkdir q; touch q/a; cp a q/a z; echo $?
cp /dev/null a; cp b /dev/null; cp b /dev/stdout | cat; echo hi | cp /dev/stdin n; cp <(echo p) b; cp b /dev/full 2>/dev/null; echo $?
mkdir -p z/e/y; ln -s ../a z/x; cp -r d/. z; echo $?
`),
  mv: lines(`
mv a n; mv n b; mv b d; mv d z; mv l k; mv missing x; mv z z/d; mv .h nope/; mv la la; mv z m; mv -T .h z; mv . x; echo $?
mv la a; mv a la; mv -t z b d; mv -v 's p' z/; mkdir -p d/q; mv d z; echo $?; mv l/ x
mv -n a b; mv -bv a b; ln b h; mv b h; echo n | mv -i b .h; touch -d 2001-01-01 b; mv -u b .h; mv -T d z; mkdir q; touch q/b; mv b q/b z
`),
  ln: lines(`
ln a n; ln a n; ln -f b n; ln d x; ln missing x; ln -s a s; ln -s b s; ln -sfv b s; ln -sf a a; ln -f a a; ln d/x; ln -s ../a ../b z; ln m o; ln -L la p; stat -c %h a b
ln -sf z l; ln -sfn z l; ln -sT a z; ln -sfT a z; ln -sr a d/e/r; ln -srv d/x z; ln -sbv a b; ln -s '' e; ln -s a nope/; ln -r a q; link a k; link a k; unlink k; unlink d
`),
  rm: lines(String.raw`
rm a missing d l; echo $?; rm -f missing '' b/x; echo $?; rm -d z d; rm -r . d/..; rm -r d; rm; rm -f; rm la/; rm ''
rm -r d/e d/e/y; ln -s ../z d/k; touch z/keep; rm -rf d d/k/keep; echo $?
rm -rv d/e a l; rm -dv z; rm -rf m/ b/; echo $?
rm -r l/; echo $?; printf 'y\nn\n' | rm -i a b; yes | rm -ri z .h d; echo n | rm -I 1 2 3 4
`),
  mkdir: lines(`
mkdir n d a no/x o/ ''; echo $?; mkdir -p p/q/r d l/k; mkdir -p a/x; mkdir -p a; mkdir -p m; mkdir -pv u//v/../w/; mkdir -m 700 s; mkdir -pm u=rwx,go= t/t; mkdir -m x y
umask 077; mkdir n; mkdir -p o/p; mkdir -m +w q; mkdir -m 1777 r
rmdir z d a missing l; mkdir -p p/q/r; rmdir -pv p/q/r; mkdir d/k; rmdir -p d/k; rmdir --ignore-fail-on-non-empty d; echo $?; rmdir .; mkdir k; rmdir k/./; cd k; rmdir ./; mv . ../j; find ./ -delete 2>/dev/null; echo $?
`),
  chmod: lines(`
for m in 0 7777 u+x go-r a=r +w =rx u=g g+s o+t u+rwX a+X ug=rw,o= u-w+x g=u-w +111 =600 00755 u=s = 8 u+q ,; do chmod 2754 d; chmod 644 a; chmod $m a d; stat -c %a a d; done; chmod 755 a d
chmod -R go= d; chmod -v +x la; chmod -c 644 a b; chmod 600 m missing; chmod -f 600 missing; echo $?; chmod --reference=d .h; chmod -x a; chmod 666 b; chmod -w b; echo $?; chmod -Rv 700 d/e; chmod 600
`),
  touch: lines(`
touch n m; touch -c o; touch nope/x; touch a/; touch p/; touch ''; touch -h q; touch /dev/null; echo $?; umask 027; touch r; touch -d junk a; touch
touch -t 201903040506.07 a; touch -r a b; touch -a -d @5 a; touch -m -d '1999-01-01 +0100' b; touch -r a -d '+1 day' n; touch -h -d @9 l; stat -c '%X %Y' a b n; stat -c %Y l
`),
  realpath: lines(`
ln -s loop loop; ln -s d/e deep; for o in '' -e -m -s -L -sm; do realpath $o --relative-to=. . l/x m no no/x a/ a/x a/.. deep/.. loop l/e/../x no/ ''; echo $?; done
realpath --relative-to=d/e a; realpath --relative-base=d d/x /dev | cat; realpath -q no/x; echo $?; realpath -z /; ln -s /dev/zero n; realpath n /dev/../dev/null
readlink l a m; echo $?; readlink -n l; readlink -v a; for o in -f -e -m; do readlink $o l/x m no/x la | sed "s|$PWD||"; done
`),
  du: lines(`
du d; du -a d/e; du -sh d a; du -sb d/; du -c a b d; du -d1 d; du -sm d; du -S d; du -s l l/; du -sL l; du missing; du -s --apparent-size d; du -sBK d; du --si -s d
ln d/e/y d/e/w; du -s d; du -sl d; du -s d d/e; du --exclude=e d; du -s --exclude='*/[wy]' d; du --inodes -s d; du -t 14K d; du -as d; du -0 z
`),
  others: lines(String.raw`
truncate -s 2 a; truncate -s +3 a; truncate -s -100 b; truncate -s 1K n; truncate -s '<5' n; truncate -s %4 n; truncate -r a o; truncate -c -s 1 p; truncate -s 1 d; truncate a; truncate -s x a; sync; sync a missing
install a n; install -m 600 b n; install -Dv a p/q/r; install -d -m 700 s/t; install -t z a b; install d x; install -D -t u/v a; install a a; install /dev/null e; install -v b la
f=$(mktemp -p . t.XXXX.txt); echo $f | tr -c '\n' x; stat -c %a $f; rm $f; f=$(mktemp -d XXX); stat -c %a $f; rmdir $f; mktemp -u | wc -c; mktemp aXX; mktemp no/XXX; mktemp -t a/XXX; TMPDIR=z mktemp -ut XXX | cut -c1-2
`),
  find: lines(String.raw`
find d/e z/ -depth; find -L z/ -depth; find d/e/ -printf '%p|%f|%h|%P\n'; find d -print -quit; find l; find l/e; find -H l -name y; find missing a; echo $?; find '' a/; LANG=C find é
find d -name e -exec rm -r {} \; ; echo $?; find a -exec false {} +; echo $?; find d/x -execdir cp {} k \; ; find d -name e -prune -delete
${DATES}; find a l 's p' -ls | cut -c10-32,50-; find z -delete; find d -type f -delete -o -empty -delete; find . -delete; echo $?
mkdir -p many/0; touch many/0/{10..79}$(printf %0240d 0); for i in {1..7}; do cp -r many/0 many/$i; done; find many -type f -exec sh -c 'echo $#' sh {} +; find many -delete
`),
  xargs: lines(String.raw`
printf '%s\n' "'a b' c\\ d \"\" e" | xargs -n1 echo x; seq 5 | xargs -L 2; printf 'a \nb\n\nc' | xargs -L1; true | xargs echo hi; true | xargs -r echo no; true | xargs -I{} echo no
printf ' a  b \n\n"c"\n' | xargs -I{} echo '<{}>' {}; seq 2 | xargs -i echo [{}]; seq 2 | xargs -I% -n1 echo %; printf 'a\0\0b c' | xargs -0 -n1 echo x; printf 'a,b\n' | xargs -d, -n1; echo a b | xargs -d '\n' -t echo
seq 2 | xargs -n1 false; echo $?; seq 2 | xargs -n1 sh -c 'echo $0; exit 255'; echo $?; echo 1 255 | xargs -n1 sh -c 'exit $0'; echo $?; echo 1 255 2 | xargs -n1 sh -c 'exit $0'; echo $?; echo | xargs ./a; echo $?; echo "a it's" | xargs 2>/dev/null; echo $?; seq 9 | xargs -s 12; seq 9 | xargs -x -s 12 -n 5 2>/dev/null; echo $?; echo aaaaaaaaaaaa | xargs -s 12
seq 5 | xargs -E 3; echo in | xargs -a a sh -c 'echo $0; cat'; echo a | xargs sh -c cat; seq 8 | xargs -P4 -n1 echo | sort; seq 60000 | xargs sh -c 'echo $#'; printf '\377\n' | xargs echo
`),
  descriptors: lines(`
exec 3>f; mv f g; echo x >&3; exec 4<g; rm g; echo y >&3; cat <&4; cat /dev/fd/3
exec 3>f 4>f; echo long line >&3; echo a >&4; echo b >>f; echo c >&3; cat f; echo 0123456789 > g; echo ab 1<>g; cat g
exec 3<a; read x <&3; echo more >> a; read y <&3; echo $x $y; cp b a; echo 1234567 >> a; cat <&3; sort < b > b; wc -c b
{ echo a; cat f >&2; stat -c %s f >&2; ls -s f >&2; : > f; echo b; } > f; od -c f; { echo a; echo b > /dev/stdout; } > g
for f in d/*; do :; done; touch d/{1,2,3}; for f in d/[123x]; do exec 3<$f; rm $f; cat <&3; done
seq 400000 > big; printf XYZ | dd of=big bs=1 seek=524287 conv=notrunc 2>/dev/null; md5sum big; tail -c 9 big; { head -n 2; tail -n 1; } < big; truncate -s 600000 big; md5sum big; rm big
umask 027; echo > n; echo >> o; echo > m; cat l/e/../x; ln -s d/e deep; cat deep/../x; ls > /dev/null; cat deep/../x a/ '' 2>/dev/null; echo $?
ln -s /dev/null n; echo x > n; cat n; [ -c n ] && echo device; ln -s /dev/stdin i; echo in | cat i; ln -s /dev v; head -c 3 v/zero | wc -c; cat /dev/../dev/null /dev/null/ 2>/dev/null; echo $?
`),
};

export const TREE_SCRIPTS = lines(String.raw`
touch $'n\nl' é; chmod +x a; tree; tree -aF -L 1; tree -d; tree -fi d/; tree no d a; echo $?; tree z; tree l; LC_ALL=C tree -L 1; tree -L 0
tree -ph --dirsfirst; tree -s d; tree -P 'x|a'; tree --prune -P y; tree -I 'e|l*' --noreport; tree -r --filesfirst --charset=ascii; tree -I d/; tree -dF; tree -F l d/
${DATES}; tree -Dt -L 1; tree -f . --prune -L 2; tree -aP '*h'; tree --ignore-case -I D
`);
