/** DWS_TEST_SEEDS picks other seeds, as in 7 or 101-200. */
import { testSeeds } from "../stand-in/seeds.ts";

const [first, last = first] = (process.env.DWS_TEST_SEEDS ?? "1-100").split("-").map(Number);
testSeeds(Array.from({ length: last - first + 1 }, (_, i) => first + i));
