import { linesOf, toText } from "../bytes.ts";
import { wholeNumber } from "../diff/printer.ts";
import { fatal, misuse, unsupported } from "../errors.ts";
import { givenMessage, tidy } from "../history/message.ts";
import { resolve } from "../history/revisions.ts";
import { personFor } from "../identity.ts";
import type { Repository } from "../repository.ts";
import { parseFields, personText, textObject } from "../store/formats.ts";
import { isRefName, shortName, TAGS } from "../store/refs.ts";
import { filterRefs, REF_FILTERS } from "./ref-filter.ts";

export async function tag(repo: Repository): Promise<number> {
  const { git, refs, objects } = repo;
  const { args } = git;
  if (args.has("d")) return remove(repo);
  const [name, revision = "HEAD", surplus] = git.operands;
  if (name === undefined && args.has("a", "m", "F", "f")) throw misuse("tag [-a] [-f] [-m <msg>] <tagname> [<commit>]");
  if (name === undefined || args.has("l", "n", ...REF_FILTERS)) return list(repo);
  if (surplus !== undefined) throw fatal("too many arguments");
  let oid = await resolve(repo, revision);
  if (!oid) throw fatal(`Failed to resolve '${revision}' as a valid ref.`);
  if (name.startsWith("-") || !isRefName(TAGS + name)) throw fatal(`'${name}' is not a valid tag name.`);
  const old = await refs.get(TAGS + name);
  if (old && !args.has("f")) throw fatal(`tag '${name}' already exists`);
  const { type } = await objects.read(oid);
  const message = await givenMessage(git);
  if (message !== undefined) {
    const tagger = personText(personFor(git, repo.config, "committer"));
    oid = await objects.add(
      textObject("tag", `object ${oid}\ntype ${type}\ntag ${name}\ntagger ${tagger}\n\n${tidy(message, true)}`),
    );
  } else if (args.has("a")) throw unsupported("an editor; give the message with -m or -F");
  await refs.update(repo.changes, TAGS + name, oid, "");
  await repo.save();
  if (old && old !== oid) git.print(`Updated tag '${name}' (was ${await repo.abbreviate(old)})\n`);
  return 0;
}

async function list(repo: Repository): Promise<number> {
  const { args } = repo.git;
  const count = args.has("n") ? (wholeNumber(args.value("n"), "-n") ?? 1) : 0;
  for (const [ref, oid] of await filterRefs(repo, await repo.refs.list(TAGS))) {
    const object = count > 0 ? await repo.objects.read(oid) : undefined;
    const message = object && /tag|commit/.test(object.type) ? parseFields(object.data).message : "";
    const lines = linesOf(message.replace(/^-----BEGIN (PGP|SSH) SIGNATURE.*/ms, "")).slice(0, count);
    const padding = " ".repeat(Math.max(0, 15 - toText(shortName(ref)).length));
    repo.git.print(`${shortName(ref)}${object ? `${padding} ${lines.join("\n    ")}` : ""}\n`);
  }
  return 0;
}

async function remove(repo: Repository): Promise<number> {
  const { git, refs } = repo;
  const deleted: string[] = [];
  for (const name of git.operands) {
    const oid = await refs.get(TAGS + name);
    if (!oid) git.warn(`error: tag '${name}' not found.`);
    else {
      await refs.remove(repo.changes, TAGS + name);
      deleted.push(`Deleted tag '${name}' (was ${await repo.abbreviate(oid)})\n`);
    }
  }
  await repo.save();
  git.print(deleted.join(""));
  return deleted.length < git.operands.length ? 1 : 0;
}
