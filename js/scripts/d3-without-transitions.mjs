// Stands in for the two packages that d3-zoom animates with, which add 40 KB to the bundle.
// The camera animates by itself, so d3-zoom never has a transition to run or to interrupt.

import { selection } from "d3-selection";

export const interpolateZoom = null;

export function interrupt() {}

selection.prototype.interrupt = function () {
  return this;
};
