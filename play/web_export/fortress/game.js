// What agent.js needs of Fortress: its rules and its network. `load` can choose no other variant.

import { Features } from "./features.js";
import { FeatureNetwork } from "./network.js";

export { Rules } from "./rules.js";
export const VARIANT_KEYS = [];
export const describeVariant = () => null;

export const newNetwork = (description, weights, rules) =>
  new FeatureNetwork(description, weights, rules, new Features(rules, description.network.tables));
