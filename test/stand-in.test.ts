import { testSeeds } from "./stand-in/seeds.ts";

testSeeds([8]);
