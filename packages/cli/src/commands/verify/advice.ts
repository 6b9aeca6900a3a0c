/** From what went wrong to its likely cause, and the setting that mends it. The first row that matches is taken. */

const LOADER = 'add "worker_loaders": [{ "binding": "LOADER" }] to the wrangler file, and pass env.LOADER';

const ADVICE: [symptom: RegExp, advice: string][] = [
  [
    /refused the token/,
    "DWS_TOKEN must equal the `token` option of withWorkspace; `wrangler secret put` sets a secret",
  ],
  [/cannot reach/, "check --url, and that the Worker is deployed and has a route or workers_dev"],
  [/needs `loader`/, `The loader binding is missing: ${LOADER}. It needs the paid plan`],
  [
    /compatibility date/i,
    "The runtime is older than the Worker asks for: update wrangler, or lower compatibility_date",
  ],
  [/shell of backend/, `The Dynamic Worker did not run. It needs the paid plan; then ${LOADER}`],
  [
    /no container instance|too many containers|container instances exceeded/i,
    'The platform has no container to give: after a first deploy wait some minutes, and otherwise raise "max_instances"',
  ],
  [
    /did not attach|has not dialled|before wsd dialled/,
    "The container never dialled in. Its image must have wsd at `entrypoint`, the Worker must export WorkspaceGateway, and " +
      "a `fetch` of your own must pass /c/container/sync on. A slow one needs a larger `instance_type` or `startTimeoutMs`. " +
      'Its logs need "observability": { "enabled": true }',
  ],
  [/no daemon attached/, "Nothing launches this backend's daemon: start wsd, or give DaemonBackend a `launch`"],
  [
    /the bucket/,
    "R2 did not take the request: the `bucket` option must be an `r2_buckets` binding whose bucket exists and has no lock rule",
  ],
  [/answered 413/, "A proxy in front of the Worker limits a request's body: raise that limit"],
  [/ENOSPC/, "The workspace is too small for the test: raise `maxBytes`"],
  [
    /there is no route \/(deployment|meter)/,
    "The deployment runs an older durable-workspace than this dws: upgrade it",
  ],
  [/answered 404|NO_ROUTE/, "The Worker must pass /c/NAME/... on to the object of that name, as the examples do"],
  [/answered 5\d\d/, `The Worker threw, and \`wrangler tail\` shows why. Most often a binding is missing: ${LOADER}`],
];

export function withAdvice(problem: string): string {
  const [, advice] = ADVICE.find(([symptom]) => symptom.test(problem)) ?? [];
  return advice ? `${problem}. ${advice.replace(/^[a-z]/, (first) => first.toUpperCase())}` : problem;
}
