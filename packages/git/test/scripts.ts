/** Each starts in an empty repository on the branch `main`. See both-sides.ts for `save` and `tick`. */

const FILES = `
mkdir -p src/deep docs; seq 1 40 > src/a.txt; seq 101 140 > src/deep/b.txt; echo doc > docs/readme.md
printf '#!/bin/sh\\n' > run.sh; chmod +x run.sh; ln -s src/a.txt link; printf 'a\\0b' > data.bin; : > empty
`;
const STARTED = `${FILES} save first`;
const EDITED = `${STARTED}
sed -i 's/^5$/five/; 30d' src/a.txt; rm docs/readme.md; chmod -x run.sh; printf 'a\\0cd' > data.bin
rm link; printf 'no newline' > link; echo new > 'with space.txt'; echo é > é.txt; mkdir -p new/er; echo x > new/er/x
mv src/deep/b.txt src/deep/c.txt; echo more >> src/deep/c.txt
`;
const FORKED = `${STARTED}
git checkout -qb topic; sed -i 's/^5$/five/' src/a.txt; echo t > topic.txt; save on topic
git checkout -q main; sed -i 's/^30$/thirty/' src/a.txt; save on main
`;
const CLONED = `${FORKED}
git tag -m release v1 HEAD~; git tag light; cd ..; git clone -q --bare repo hub.git; git clone hub.git one; git clone hub.git two
`;

export const SCRIPTS: Record<string, string> = {
  "status tells every kind of change, in each form": `
    git status; git status -sb; ${FILES} git status; git add src; git status; save first; git status; git status -uno
    ${EDITED.slice(STARTED.length)}
    git status; git status -s; git status --porcelain -uall; git status -z; git add -A; git status; git status -sb
    echo again >> src/deep/c.txt; cd src; git status; git status -s; git status --porcelain; git status -s .; git status --no-renames -s`,
  "ignore rules hold as in git": `
    printf '*.log\\n!keep.log\\n/top\\nbuild/\\ndoc/**/*.pdf\\n\\\\#hash\\nspace\\\\ \\n**/gen/*\\n!**/gen/in\\n' > .gitignore
    mkdir -p sub/build build doc/a/b only mixed x/gen empty; printf '!a.log\\r\\n*.txt\\n' > sub/.gitignore
    touch a.log keep.log top sub/top sub/a.log sub/b.txt sub/build/x build/keep.log doc/a/b/c.pdf doc/d.pdf '#hash' 'space '
    touch only/a.log mixed/a.log mixed/b x/gen/in x/gen/out secret; echo secret > .git/info/exclude
    git status -s; git status -s --ignored; git status -s -uall --ignored; git status --ignored; git status -s mixed '*/top'
    git ls-files -o; git ls-files -o --exclude-standard; git ls-files -oi --exclude-standard
    git check-ignore a.log keep.log build/keep.log; git check-ignore -v sub/a.log sub/b.txt secret; git check-ignore mixed
    git clean -n; git clean -nd; git clean -ndx; git clean -ndX; git clean -nX; git clean -n mixed; git clean
    git add a.log keep.log; git add build; git add build/keep.log; git add only; git add -f a.log; git add .; git clean -fdx`,
  "add, rm and mv change the index as git does": `${EDITED}
    git add; git add nothing; git add -n .; git add -v -u src; git add '*.txt' ':!é*'; git add -N new; git status -s; git diff new
    git add --chmod=+x empty; git rm src/a.txt; git rm --cached src/a.txt; git rm src; git rm -rf src/deep; git rm nothing
    git rm --ignore-unmatch nothing; git rm docs/readme.md; git mv run.sh go.sh; git mv go.sh empty; git mv nothing x
    git mv go.sh new; git mv -v new old; git mv é.txt e.txt; git mv empty no/where; git add ../outside; git status -s
    rm data.bin; mkdir data.bin; echo in > data.bin/in; git status -s; git add data.bin/in; rm -r old; echo f > old; git add old; git ls-files -s`,
  "commits have git's ids and summaries": `
    git commit -m none; ${FILES} git commit -m none; git add .; git commit -m ''; git commit -m '  first  ' -m 'body

# kept'; git commit -m again; git commit --allow-empty -m empty; ${EDITED.slice(STARTED.length)}
    git commit -m unstaged; git commit -m part src/a.txt; git commit -m no nothing; git commit -am all; git add .
    git commit --amend --no-edit; git commit --amend -m other --author='B <b@c>' --date='2020-02-03T04:05:06+01:00'
    echo x >> empty; printf 'from\\nfile\\n\\n\\n' | git commit -asF -; git commit --amend --reset-author --no-edit -q
    git log --format=fuller; git cat-file -p HEAD; git cat-file -p HEAD^{tree}; git cat-file -t HEAD:src; git cat-file -s HEAD:empty; git reflog`,
  "diff prints git's bytes": `${EDITED}
    git diff; git diff --stat; git diff --quiet; git diff --exit-code -- empty; git add -A; git diff
    for form in -p --stat --numstat --shortstat --summary --name-only --name-status -U0 -U10 -R --no-renames --no-prefix \\
      --full-index --stat=30 --diff-filter=AR --diff-filter=d -M99% '-z --numstat' '-z --name-status' '--stat -p'; do git diff --cached $form; done
    echo x >> src/a.txt; git diff HEAD; git diff HEAD --stat -- src; save second; git diff HEAD~ HEAD src; git diff HEAD~..HEAD --stat
    git diff HEAD...HEAD~; git diff nothing; sed -i 's/^7$/ 7 /; s/^9$/9\\r/' src/a.txt; git diff -w; git diff -b; git diff -w --stat
    printf '<<<<<<< x\\n \\tx \\n\\n \\n' >> empty; git diff --check; git diff --check --cached; git diff --ignore-space-at-eol; git diff -w --quiet; cd docs 2>/dev/null || cd src; git diff --stat .`,
  "log and show print git's bytes": `${FORKED}
    git tag -a -m 'the tag' v1; git mv src/a.txt src/z.txt; tick; git commit -qm 'two
lines

	a body with	tabs
'; tick; git merge -q topic; echo 'Real Name <real@x> <ada@example.com>' > .mailmap
    for form in '' --oneline '--oneline --decorate --all' -p --stat '--stat -p -2' '--oneline --name-status' --pretty=short --pretty=full \\
      '--graph --oneline' --graph --reverse --first-parent --no-merges --merges '-n 1 --skip 2' topic..main main...topic '^topic main' \\
      '-- src/a.txt' '--follow --oneline src/z.txt' --grep=top '--author=Real -1' '-Sfive --oneline' '--date=iso -1' '--date=short -1' \\
      '--date=format:%Y/%m -1' '--format=%s --stat' '--pretty=format:%h --name-only' '--format= --numstat' --since=2023-11-14T22:17:30Z; do git log $form; done
    git log --format='%H %h %T %t %P %p|%an %aN %ae %aE %al %ad %aD %at %ai %aI %as|%cn %cd%d %D%n%s%n%b%B%%%x41%Cred%C(auto)%<(9,trunc)%s|%>(20)%an'
    git log --pretty=format:%s; git log nothing; git show HEAD~; git show --stat; git show -s topic; git show v1; git show HEAD:src; git show HEAD:data.bin
    git show :empty main:nothing; git show --name-only --format=%s HEAD~2; git show HEAD~ -- docs; cd src; git show HEAD:./z.txt
    git rev-list --count HEAD; git rev-list --left-right --count v1...topic; git merge-base v1 topic; git merge-base --is-ancestor topic v1`,
  "revisions and listings are git's": `git rev-parse HEAD; git rev-parse --abbrev-ref HEAD; git log; git branch --show-current; ${FORKED}
    git tag -m m v1; git rev-parse HEAD HEAD~ HEAD^ @ topic^0 v1 'v1^{}' 'v1^{tree}' HEAD:src :src/a.txt '@{-1}' 'HEAD@{1}' 'main@{1}' main..topic
    git rev-parse --short HEAD; git rev-parse --short=10 topic; git rev-parse --abbrev-ref HEAD; git rev-parse --symbolic-full-name HEAD v1
    git rev-parse --verify nothing; git rev-parse -q --verify HEAD~9; git rev-parse '@{u}'; git rev-parse $(command git rev-parse --short HEAD)
    git rev-parse --git-dir --is-inside-work-tree; git symbolic-ref --short HEAD; git ls-tree HEAD; git ls-tree -rl HEAD src; git ls-tree HEAD src/
    git ls-files -s; git grep -n '^1.$'; git grep -lE 'a|b'; git grep -c 3 topic -- src; git grep nothing; git grep a; rm empty; cd src
    git rev-parse --show-toplevel --show-prefix --show-cdup --git-dir; git ls-files; git ls-files -dm ..; git ls-files --error-unmatch x; git ls-tree --name-only HEAD`,
  "branches and tags are made, listed and removed": `git branch x; git branch -m trunk; git branch -m main; ${FORKED}
    git branch a/b; git branch a; git branch topic; git branch 'bad name'; git branch old HEAD~; git branch -f main old; git branch; git branch -v
    git branch --merged; git branch --no-merged; git branch --contains topic; git branch --list 'a*'; git branch --format='%(refname:short)'
    git branch -d topic; git branch -d main nothing old; git branch -m a/b a; git branch -u topic; git branch -vv; git status; git branch -m trunk
    git branch --unset-upstream; git branch -D topic; git tag v1; git tag v1; git tag -f v1 HEAD~; git tag -a v2 -m 'two
# dropped'; git tag; git tag -n; git tag -l 'v2*'; git tag --contains HEAD; git tag --points-at HEAD; git tag -d v1 v3`,
  "checkout and switch keep uncommitted work": `${FORKED}
    echo x >> src/a.txt; git checkout topic; git checkout -- src; echo mine > topic.txt; git switch topic; rm topic.txt
    echo x >> empty; echo s > staged; git add staged; git checkout topic; git switch -; git checkout main; git checkout -b new; git checkout -b new
    git checkout -B new topic; git switch -c newer main; git switch nothing; git switch HEAD~; git checkout nothing; git checkout HEAD~; git status; git branch
    save detached; git status; git switch --detach topic; git checkout -f main; git checkout topic -- topic.txt src; git status -s
    git checkout -f; git checkout --orphan lone; git status -s; git checkout main; git switch --orphan bare; git switch main
    git checkout -qb shapes; rm -r docs link; echo file > docs; mkdir link; echo x > link/x; save shapes; echo u > link/u; git checkout main; rm link/u; git checkout main; git checkout shapes`,
  "restore and reset put back what they are told to": `${EDITED}
    git add -A; git restore --staged new src/a.txt; git status -s; git restore src/a.txt; git restore nothing; git restore -SW link; git reset run.sh
    git reset; git restore -s HEAD docs; git checkout .; save second; git restore --source HEAD~ .; git status -s; git reset --hard
    git reset --soft HEAD~; git status -s; git reset ORIG_HEAD; git reset HEAD~ -- new; git reset nothing; git reset --hard HEAD~; git reset --hard -- empty`,
  "merges give git's result": `${FORKED}
    git branch base; git merge nothing; git merge --ff-only topic; echo x >> src/a.txt; git merge topic; git add .; git merge topic; git reset -q --hard
    echo x >> empty; git merge topic; git merge topic; git checkout -q base; git merge main; git reset -q --hard HEAD~; git merge --no-ff main -m custom
    git checkout -qb squashed topic; git merge --squash main~; git commit --no-edit; git checkout -qb renamed main~; git mv src/a.txt moved.txt; save moved
    git merge --no-commit topic; git status; git commit --no-edit; git log --graph --oneline --all`,
  "conflicts have git's markers and stages": `${FORKED}
    sed -i 's/^5$/V/' src/a.txt; echo m > topic.txt; git rm -q docs/readme.md; printf '\\0m' > data.bin; save main again
    git checkout -q topic; echo more >> docs/readme.md; printf '\\0t' > data.bin; save topic again; git checkout -q main
    git merge topic; git status; git status -s; git ls-files -u; git diff --name-only --diff-filter=U; git diff --cached; git diff HEAD; cat src/a.txt
    git commit -m no; git merge topic; git checkout topic; git checkout src; git merge --abort; git merge -X theirs topic; git reset --hard
    git -c merge.conflictstyle=diff3 merge topic; cat src/a.txt; git checkout --theirs data.bin; git restore --ours topic.txt; git add -A; git status
    git commit --no-edit; git log -1; git reset -q --hard HEAD~; git merge topic`,
  "a conflict and its merge have git's combined diff": `${FORKED}
    both() { sed -i "s/^5$/$1/; s/^five$/$1/" src/a.txt; echo $1 > 'é new'; echo $1 > docs/readme.md; printf "\\0$1" > data.bin; printf "$1\\r\\nend" > run.sh; }
    both ours; echo x > empty; chmod +x é*; save ours; git checkout -q topic; both theirs; git rm -q empty; save theirs; git checkout -q main
    git merge topic; echo x >> src/deep/b.txt; git diff; git diff -U1 src; git checkout --ours src/a.txt; rm docs/readme.md; git diff
    echo evil > added; rm run.sh; sed -i 20d src/a.txt; git add -A; git commit --no-edit; git show; git show --oneline -- src`,
  "one commit is picked or reverted": `${FORKED}
    git cherry-pick nothing; echo x >> src/a.txt; git cherry-pick topic; git add .; git revert HEAD; git reset -q --hard; echo x >> empty
    GIT_AUTHOR_NAME=Other git cherry-pick topic; git revert --no-edit HEAD~; git revert HEAD; git log --format=fuller --stat; git merge -q topic; git revert HEAD`,
  "a stash of some paths leaves the others": `${EDITED}
    git add new run.sh src/a.txt; echo x >> src/a.txt; git stash push nothing; git stash push empty; git stash push -m part -- src/a.txt new docs; git status -s
    git stash show -p; git diff --stat HEAD 'stash@{0}^2'; cd src; git stash -- deep; git status -s; git stash pop; git stash pop`,
  "grep shows lines of context": `${STARTED}
    git grep -n -A1 '5$' src; git grep -rI -B2 -e '^1$' -e 13; git grep -nC2 '[37]$' HEAD -- src; git grep -C1 -A0 40 src`,
  "a stash holds changes and gives them back": `${EDITED}
    git add new; git stash; git status -s; git stash; git stash push -u -m named; git stash list; git stash show 1; git stash show -p 'stash@{1}'
    git stash pop; git stash apply; git reset -q --hard; sed -i 's/^5$/V/' src/a.txt; git stash pop; save clash; git stash pop; git stash drop; git stash pop
    git reset -q --hard; echo staged > empty; git add empty; : > empty; git stash -u; git stash show -p`,
  "config reads and edits files as git does": `
    printf '[a]\\n  b = "x ; y" z  # c\\n  flag\\n[a "S.s"]\\n\\tk = 1\\\\\\n2\\n\\tk = 3' >> .git/config
    git config a.b; git config --bool a.flag; git config --get-all a.S.s.k; git config a.S.s.k 4; git config --add A.S.s.K ' q"#'; git config a.none
    git config user.name 'A B'; git config a.b new; git config --unset user.name; git config --unset a.none; git config nosection; git config --get-regexp '^a\\.'
    git -c x.y=z config -l; git config --unset-all a.S.s.k; git config --default d no.ne; git config -f other x.y z; git -C .. config --local a.b
    git remote add o ../x; git remote add o y; git remote add p z; git remote set-url o ../y; git remote rename p q; git remote -v; git remote rm o; git remote get-url q`,
  "apply makes git's changes, or none": `${EDITED}
    git checkout -q data.bin link; git add -A; command git diff --cached > ../all.patch; git reset -q --hard; git apply --check ../all.patch; git apply --numstat ../all.patch
    git apply ../all.patch; git status -s; git apply ../all.patch; git apply -R ../all.patch; git status -s; git apply --cached < ../all.patch; git status -s; git reset -q --hard
    sed -i '1a extra' src/a.txt; git apply --index ../all.patch; git apply ../all.patch; echo junk | git apply
    printf -- '--- a/empty\\n+++ b/empty\\n@@ -0,0 +1,2 @@\\n+x\\n' > ../short.patch; git apply ../short.patch; git apply --recount ../short.patch
    cd ..; printf -- '--- /dev/null\\n+++ b/d/made\\n@@ -0,0 +1 @@\\n+x\\n\\\\ No newline at end of file\\n' | git apply; printf -- '--- /dev/null\\n+++ b/../out\\n@@ -0,0 +1 @@\\n+x\\n' | git apply`,
  "line endings are converted as attributes say": `
    printf 'a\\r\\nb\\r\\n' > old.txt; save before; printf '* text=auto\\n*.bat eol=crlf\\n*.raw binary\\n' > .gitattributes
    for name in new.txt x.bat x.raw old.txt; do printf 'a\\r\\nb\\r\\nc\\n' > $name; done; printf 'a\\rb\\r\\n' > cr.txt; save after
    git show --stat -p; rm x.bat new.txt; git checkout .; git status -s; rm .gitattributes new.txt x.bat; save none; git -c core.autocrlf=true checkout HEAD~ -- new.txt`,
  "clone, fetch, pull and push work between paths": `${CLONED}
    git clone hub.git one; git clone nothing; git clone -b topic --single-branch hub.git three; git clone -b v1 file://$PWD/hub.git four; git ls-remote hub.git
    cd one; git branch -avv; git status; git push; git checkout topic; echo 1 >> empty; save one; git status -sb; git push; git checkout -b fresh; git push; git push -u origin HEAD
    git tag -m t v2; git push --follow-tags; git push origin :light; git checkout main; echo 1 > one; save main; git push origin main
    cd ../two; git remote set-url origin ../hub.git; echo 2 > two; save two; git push; git fetch; git status; git push; git pull; git pull --ff-only; git pull --no-rebase; git push; git log --oneline --decorate --all
    git push origin --delete fresh; cd ../one; git pull; git fetch -p; git branch -vv; git reset -q --hard HEAD~; git push --force-with-lease; git fetch origin topic:copy; git push ../two main
    git remote rename origin hub; cd ..; git init -q --bare new.git; git clone new.git five; cd five; git status; git pull ../hub.git main; git push`,
};
