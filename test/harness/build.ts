import { bundle } from "../../script/build/bundle.mjs";

/** Tests run the built commands, so dist/ must match the source. */
export async function setup(): Promise<void> {
  await bundle();
}
