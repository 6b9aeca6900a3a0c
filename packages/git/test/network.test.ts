import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { TestShell, wasRefused } from "../../bash/test/shell.ts";
import { ENV, hasGit, realBash, realGitIn } from "./both-sides.ts";
import { CREDENTIALS, startGitServer } from "./http-server.ts";

const HISTORY = `
set -e; git init -q -b main work; cd work; mkdir dir; printf '#!/bin/sh\\n' > run; chmod +x run; ln -s dir/text link
for i in 1 2 3 4 5; do seq $i 3000 > dir/text; git add -A; git commit -qm "change $i"; git tag -m "release $i" v$i; done
git branch side HEAD~2; head -c 3000000 /dev/urandom > large; git add -A; git commit -qm large; cd ..
for name in public private shallow guarded; do git clone -q --bare work $name.git; done
printf '#!/bin/sh\\necho not today; exit 1\\n' > guarded.git/hooks/pre-receive; chmod +x guarded.git/hooks/pre-receive`;

describe.runIf(needs(hasGit, "git 2.39"))("with a real git server", () => {
  let server: Awaited<ReturnType<typeof startGitServer>>;
  let shell: TestShell;
  beforeAll(async () => {
    server = await startGitServer();
    shell = new TestShell(undefined, { allow: [server.url] });
    realBash(HISTORY, server.root);
  });
  afterAll(() => server.close());

  const play = (script: string, on = shell) =>
    on.play({ command: `set -e; ${script}`, env: { ...ENV, URL: server.url } });
  const checked = (tree: Record<string, string>, script: string): string =>
    realGitIn(tree, `set -e; cd repo; git fsck --strict --no-dangling 2>&1; git status --porcelain; ${script}`);

  test("a clone is edited, committed, merged with what came meanwhile, and pushed", async () => {
    const { exitCode, stderr, tree } = await play(`
      git clone $URL/moved/public.git repo; git clone -q $URL/public.git other
      cd other; sed -i 1d dir/text; git commit -qam other; git tag -m t v6; git push --follow-tags; cd ../repo
      sed -i '$d' dir/text; git commit -qam ours; ! git push; git pull --no-rebase; git push; git push origin :side`);
    expect(exitCode, stderr).toBe(0);
    expect(stderr).toContain("(fetch first)");
    const facts = "git log --format='%H %s' main; git tag; git ls-tree -r main";
    const onServer = realBash(
      `cd public.git; git fsck --strict --no-dangling 2>&1; ${facts}; git branch --list side`,
      server.root,
    );
    expect(checked(tree, facts)).toBe(onServer);
    expect(onServer).toMatch(/Merge branch 'main'.*v6.*120000 blob \w+\tlink.*100755 blob \w+\trun/s);
  });

  test("a shallow clone can push, and then get the rest of the history", async () => {
    const { stdout, stderr, tree } = await play(`
      git clone -q --depth 1 $URL/shallow.git repo; cd repo; git rev-list --count HEAD; git branch -r
      echo x > x; git add x; git commit -qm x; git push -q; git fetch -q; git fetch -q --depth 3; git rev-list --count HEAD
      git fetch -q --unshallow; git rev-list --count HEAD; git rev-parse --is-shallow-repository`);
    expect(stdout, stderr).toBe("1\n  origin/HEAD -> origin/main\n  origin/main\n3\n7\nfalse\n");
    expect(checked(tree, "git rev-parse HEAD")).toBe(realBash("git -C shallow.git rev-parse HEAD", server.root));
  });

  test("credentials in a URL serve that call, and are neither stored nor printed", async () => {
    const outcome = await play(`
      secret=\${URL/\\/\\//\\/\\/${CREDENTIALS}@}/private.git
      ! git clone $URL/private.git repo; git clone $secret repo; cd repo; ! git fetch; git pull $secret main
      git commit -q --allow-empty -m x; git push -u $secret main; git remote add other $secret; git remote -v
      ! git fetch \${secret}x; git -c http.extraHeader="Authorization: Basic ${btoa(CREDENTIALS)}" fetch; echo done; git config a.b $secret`);
    expect(outcome.stdout).toMatch(/done\n$/);
    expect(outcome.stderr).toContain("Authentication failed");
    expect(wasRefused(outcome)).toBe(true);
    expect(JSON.stringify(outcome)).not.toMatch(new RegExp(`s3cret|${btoa(CREDENTIALS)}`));
  });

  test("a push that the server turns down fails, and moves no ref", async () => {
    const { stdout, stderr } = await play(`
      git clone -q $URL/guarded.git .; git commit -q --allow-empty -m x; git push || echo "exit $?"; git status -sb`);
    expect(stdout).toBe("exit 1\n## main...origin/main [ahead 1]\n");
    expect(stderr).toMatch(/remote: not today.*pre-receive hook declined/s);
  });

  test("a fetch removes what a killed one left long ago, and not what another is writing", async () => {
    const { stdout } = await play(`
      git init -q; cd .git/objects/pack; touch -d '2 hours ago' tmp_pack_old; touch tmp_pack_new
      git -C ../../.. fetch -q --depth 1 $URL/guarded.git side; ls tmp_*`);
    expect(stdout).toBe("tmp_pack_new\n");
  });

  test("a clone that cannot finish leaves nothing behind", async () => {
    const cutShort = async (request: Request): Promise<Response> => {
      const response = await fetch(request);
      return request.method === "GET"
        ? response
        : new Response((await response.arrayBuffer()).slice(0, 2_500_000), response);
    };
    const cases = [
      [new TestShell(), 126, "has no network"],
      [new TestShell(undefined, { allow: [`${server.url}/private.git`] }), 128, "network.allow"],
      [new TestShell(undefined, { allow: [server.url], fetch: cutShort }), 128, "hung up"],
    ] as const;
    for (const [on, exitCode, complaint] of cases) {
      const outcome = await play("git clone $URL/guarded.git deep/repo", on);
      expect(outcome).toEqual({ stdout: "", exitCode, stderr: expect.stringContaining(complaint), tree: {} });
    }
  });
});
