import { obstacleTo } from "../../packages/wsd/src/driver-choice.ts";
import { needs } from "../harness/needs.ts";
import { startMount } from "./mount.ts";
import { conformance } from "./suite.ts";

conformance(
  "the libfuse mount",
  () => startMount(["--driver", "libfuse"]),
  needs(!obstacleTo("libfuse"), "FUSE and fuse-native"),
);
