/** Measures the store with a Durable Object's own row counters. */
import { DurableObject } from "cloudflare:workers";
import { CountingSql } from "../../core/src/storage.ts";
import { workerdCodec } from "../../workspace/src/workerd/codec.ts";
import { archiveEvents, collect, collectionDue, exportPage, fsck, queryEvents, Store } from "../src/index.ts";
import { allChanges, drain, editsOf, finish } from "./tree-edits.ts";

const range = (count) => Array.from({ length: count }, (_, i) => i);

export class Costs extends DurableObject {
  sql = new CountingSql(this.ctx.storage);
  store = new Store({ sql: this.sql, codec: workerdCodec });
  edit = editsOf(this.store);

  measure(work) {
    const { rowsRead, rowsWritten } = this.sql;
    const value = work();
    return { value, read: this.sql.rowsRead - rowsRead, written: this.sql.rowsWritten - rowsWritten };
  }

  fill(origin, dir, from, count, text) {
    this.edit(origin, (fs) => range(count).map((i) => fs.write(`${dir}/f${from + i}`, text(from + i))));
  }

  writes() {
    this.store.history.snapshot("start");
    const write = (name) => this.measure(() => this.edit({ exec: "e" }, (fs) => fs.write(name, "x"))).written;
    const tiny = this.measure(() => this.fill({ exec: "e" }, "", 0, 500, String)).written / 500;
    const small = this.measure(() => this.fill({ exec: "e" }, "", 500, 500, (i) => `${i}`.padEnd(900))).written / 500;
    return { tiny, small, create: write("/one"), overwrite: write("/one") };
  }

  /** All the files share one directory, where anything that lists it would show. */
  reads(files) {
    const { history } = this.store;
    this.edit({}, (fs) => fs.mkdir("/workspace/all"));
    for (const i of range(files / 2000)) this.fill({}, "/workspace/all", i * 2000, 2000, String);
    for (const i of range(120)) this.edit({ exec: `old${i}` }, (fs) => fs.write("/log", `${i}`));
    const snapshot = this.measure(() => history.snapshot("base"));
    const change = (exec) => {
      for (const i of range(10)) {
        const path = `/workspace/all/f${i * 997}`;
        const edits = [(fs) => fs.write(path, exec), (fs) => fs.rm(path), (fs) => fs.mv(path, `${path}.moved`)];
        this.edit({ exec }, edits[i % 4] ?? ((fs) => fs.write(`${path}.new`, exec)));
      }
      drain(archiveEvents(this.store, { through: this.store.rev }));
    };
    const left = () => allChanges(history, { from: "base" }).length;
    const job = (exec, start) => {
      change(exec);
      return { ...this.measure(() => finish(history, start())), left: left() };
    };
    change("first");
    const diff = this.measure(left);
    const filtered = this.measure(() =>
      allChanges(history, { from: "base", exclude: (path) => path.endsWith(".new") }),
    );
    const restore = { ...this.measure(() => finish(history, history.startRestore("base"))), left: left() };
    const undo = job("second", () => history.startUndo({ exec: "second" }));
    const path = job("third", () => history.startRestore("base", {}, ["workspace"]));
    const page = this.measure(() => history.at("base").list(3, "f5", 10).entries.length);
    const pin = history.pin("base");
    const exported = this.measure(
      () => exportPage(this.store, pin, { entry: { parent: 3, name: "f5" } }, 10).entries.length,
    );
    return { snapshot, diff, filtered: filtered.read, restore, undo, path, page, exported };
  }

  /** A project of 200 files gets a small change, and `files` new ones in node_modules, ten to a directory. */
  filteredDiffs(files) {
    const { history } = this.store;
    const [src, modules] = ["/workspace/src", "/workspace/node_modules"];
    this.edit({}, (fs) => [src, `${src}/a`, `${src}/b`, modules].map(fs.mkdir));
    for (const dir of ["a", "b"]) this.fill({}, `${src}/${dir}`, 0, 100, String);
    history.snapshot("base");
    const exec = { exec: "install" };
    for (const commit of range(files / 1000)) {
      this.edit(exec, (fs) => {
        for (const dir of range(100).map((i) => `${modules}/p${commit}-${i}`)) {
          fs.mkdir(dir);
          for (const i of range(10)) fs.write(`${dir}/f${i}`, "x");
        }
      });
    }
    this.edit({}, (fs) => fs.write("/log", "another writer's"));
    this.edit(exec, (fs) => [fs.write(`${src}/a/f1`, "new"), fs.mv(`${src}/a/f2`, `${modules}/moved`)]);
    const filters = { path: { scope: `${src}/a` }, exclude: { exclude: (path) => path === modules } };
    const diff = (subject) => (filter) => this.measure(() => allChanges(history, { ...subject, ...filter }).length);
    return [{ from: "base" }, { own: exec }].flatMap((subject) => Object.values(filters).map(diff(subject)));
  }

  storage(churn) {
    const { history } = this.store;
    const text = (version) => (i) =>
      range(i % 2 ? 20 : 400)
        .map((n) => Math.imul(n + 1, i * 7919 + version))
        .join();
    for (const version of churn ? [1, 2, 3] : [3]) {
      for (const i of range(40)) this.fill(churn ? { exec: `e${version}-${i}` } : {}, "", i * 50, 50, text(version));
      if (churn) history.snapshot(`s${version}`);
    }
    for (const { name } of history.snapshots()) history.deleteSnapshot(name);
    const full = this.sql.size();
    const { freedBytes } = drain(collect(this.store, { graceMs: 0, keepCheckpoints: 0 }));
    const [due, problems] = [collectionDue(this.store), drain(fsck(this.store))];
    const events = queryEvents(this.store, { kind: "commit" }).events.length;
    return { full, freedBytes, size: this.sql.size(), due, problems, events };
  }
}

export default {
  async fetch(request, env) {
    const [method, argument] = await request.json();
    return Response.json(await env.COSTS.get(env.COSTS.newUniqueId())[method](argument));
  },
};
