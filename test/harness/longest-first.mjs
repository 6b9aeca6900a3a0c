import { BaseSequencer } from "vitest/node";

/** Files that take long for their size, which is all that Vitest goes by until it has timed them. */
const LONG =
  /(drivers|simulator|mounts|store-workerd|worker-shell|costs|examples|history-workerd|cli-serve|page|full|history|step-in|guides|pull-request)\.test\.ts$/;

/** A long file that starts last would leave the other workers idle. */
export class LongestFirst extends BaseSequencer {
  /**
   * @override
   * @param {import("vitest/node").TestSpecification[]} files
   */
  async sort(files) {
    const sorted = await super.sort(files);
    return sorted.sort((a, b) => Number(LONG.test(b.moduleId)) - Number(LONG.test(a.moduleId)));
  }
}
