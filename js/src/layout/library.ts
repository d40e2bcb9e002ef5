import { Graphviz } from "@hpcc-js/wasm-graphviz";

/**
 * The build moves all of Graphviz into this function's body. The worker is made from the
 * function's text and the main thread calls it, so the bundle holds Graphviz once.
 */
export function library(): typeof Graphviz {
  return Graphviz;
}
