import type { WireBox } from "../../../wire";
import { ACTIVATIONS } from "./activations";
import { BLOCKS } from "./blocks";
import type { Explanation } from "./explanation";
import { LAYERS } from "./layers";
import { TRANSFORMER } from "./transformer";

/** Its type makes a topic without an explanation a compile error. */
export const EXPLANATIONS: Record<NonNullable<WireBox["topic"]>, Explanation> = {
  ...LAYERS,
  ...ACTIVATIONS,
  ...TRANSFORMER,
  ...BLOCKS,
};
