/** What each action takes. Unknown fields are refused, since a misspelt filter would widen a purge. */
import * as z from "zod";
import { checkOptions } from "../../core/src/options.ts";

export const MAX_RECALL = 500;
const MAX_TRIPLETS = 10_000;
const MAX_TRAIT_LENGTH = 500;

const text = (max: number) =>
  z
    .string()
    .trim()
    .normalize("NFC")
    .min(1, "must not be empty")
    .max(max)
    .refine((value) => !value.includes("\0") && !/\p{Cs}/u.test(value), "must not hold a null or half a character");

export const entityName = text(1000);
export const mark = z.string().min(1).max(256);
export const owner = z.enum(["agent", "user"]);
export const traitName = text(100);
export const traitValue = z
  .union([z.string(), z.number(), z.boolean(), z.array(z.string())], "must be text, a number, a boolean or a list")
  .refine((value) => JSON.stringify(value).length <= MAX_TRAIT_LENGTH, `is at most ${MAX_TRAIT_LENGTH} characters`);
export const triplet = z.strictObject({ subject: entityName, relation: text(200), object: entityName });
export const taskFields = { id: text(200), description: text(2000), state: text(64) };

const { id, description, state } = taskFields;
const entities = z.array(entityName).max(1000);
const traitChanges = z.record(traitName, traitValue.nullable());

/** Models also write traits as a list of pairs. */
const pairs = z.array(z.strictObject({ attribute: z.string(), value: z.unknown() }));
function asRecord(given: unknown): unknown {
  const list = pairs.safeParse(given).data;
  return list ? Object.fromEntries(list.map(({ attribute, value }) => [attribute, value])) : given;
}

export const PARAMS = {
  commit: z.strictObject({ triplets: z.array(triplet).min(1).max(MAX_TRIPLETS) }),
  recall: z
    .strictObject({
      query: z.string().trim().normalize("NFC").min(1, "must not be empty").max(2000).optional(),
      depth: z.int().min(1).max(MAX_RECALL).default(2),
      limit: z
        .int()
        .min(1)
        .default(50)
        .transform((limit) => Math.min(limit, MAX_RECALL)),
      label: mark.optional(),
    })
    .refine(({ query, label }) => query !== undefined || label !== undefined, {
      path: ["query"],
      error: "is needed, unless there is a label",
    }),
  purge: triplet
    .extend({ actor: mark, label: mark })
    .partial()
    .refine(
      (filter) => Object.values(filter).some((value) => value !== undefined),
      "an empty filter would forget everything; give subject, relation, object, actor or label",
    ),
  introspect: z.strictObject({ limit: z.int().min(1).max(100).default(10) }),
  persona_update: z.strictObject({
    attributes: z
      .preprocess(
        asRecord,
        z.object({ agent: traitChanges.optional(), user: traitChanges.optional() }).catchall(traitValue.nullable()),
      )
      .refine((given) => Object.keys(given).length > 0, "must name a trait")
      .refine(
        (given) => Object.keys(given).every((name) => traitName.safeParse(name).data === name),
        "a trait's name is 1 to 100 characters, with no space around it",
      ),
    of: owner.default("agent"),
  }),
  persona_clear: z.strictObject({ attributes: z.array(traitName).max(1000).optional(), of: owner.optional() }),
  task_create: z.strictObject({ id, description, state: state.default("pending"), entities: entities.default([]) }),
  task_set_state: z.strictObject({ id, state }),
  task_delete: z.strictObject({ id }),
  task_link_info: z.strictObject({ id, entities: entities.min(1) }),
};

export type Action = keyof typeof PARAMS;
export type Params<A extends Action> = z.output<(typeof PARAMS)[A]>;
export const checkParams = (name: Action, given: unknown): unknown =>
  checkOptions<unknown>(`the input of ${name} is not valid`, PARAMS[name], given, "BAD_REQUEST");
export const action = z.enum(Object.keys(PARAMS) as Action[]);
