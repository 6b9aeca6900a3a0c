import { hasFuse, needs } from "../harness/needs.ts";
import { startMount } from "./mount.ts";
import { conformance } from "./suite.ts";

conformance("the mount", () => startMount(["--driver", "kernel"]), needs(hasFuse, "FUSE"));
