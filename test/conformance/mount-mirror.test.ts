import { startMount } from "./mount.ts";
import { conformance } from "./suite.ts";

conformance("the mirror", () => startMount(["--driver", "mirror"]));
