import type { Rect } from "../layout/types";

/** Of every animation, in milliseconds. */
export const DURATION = 120;
/** More boxes than this change at once, because animating them would stutter. */
const MOST_ANIMATED = 300;

export function prefersStillness(): boolean {
  return matchMedia("(prefers-reduced-motion: reduce)").matches;
}

/** Moves the drawn boxes from where they were, and fades in what is new. */
export function animateChange(
  world: Element,
  before: (id: string) => Rect | undefined,
  after: (id: string) => Rect | undefined,
): Animation[] {
  const elements = world.querySelectorAll("[data-id]");
  if (prefersStillness() || elements.length > MOST_ANIMATED) return [];
  const animations: Animation[] = [];
  const play = (element: Element | null, ...keyframes: Keyframe[]) => {
    const timing = { duration: DURATION, easing: "ease-in-out" };
    if (element) animations.push(element.animate(keyframes, timing));
  };
  const fadeIn = (element: Element) =>
    play(element, { opacity: 0, offset: 0 }, { opacity: 0, offset: 0.35 });
  const position = ({ x, y }: Rect) => ({ transform: `translate(${x}px,${y}px)` });
  const size = ({ width, height }: Rect) => ({ width: `${width}px`, height: `${height}px` });

  for (const element of elements) {
    const id = element.getAttribute("data-id") ?? "";
    const [from, to] = [before(id), after(id)];
    if (!from || !to) {
      play(element, { opacity: 0.4, offset: 0 });
      continue;
    }
    if (Math.hypot(from.x - to.x, from.y - to.y) > 0.5) play(element, position(from), position(to));
    if (from.width !== to.width || from.height !== to.height) {
      for (const part of element.children) {
        if (part.matches(".gv-body")) play(part, size(from), size(to));
        else fadeIn(part);
      }
    }
  }
  if (animations.length) world.querySelectorAll(".gv-links, .gv-ports, .gv-wedges").forEach(fadeIn);
  return animations;
}
