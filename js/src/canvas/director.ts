import { batch, signal } from "@preact/signals";
import type { Point, Rect } from "../layout/types";
import { insetsOf } from "../store/insets";
import { FRAME, type Session } from "../store/types";
import type { CameraPlace } from "../wire";
import { viewAt } from "./bookmark";
import type { Camera } from "./camera";
import {
  areaOf,
  clearOfCorner,
  entryOf,
  fitScale,
  fitted,
  home,
  minimapSize,
  pannedTo,
  pinned,
  READABLE,
  type Size,
  showing,
  snug,
  toScreen,
  type View,
} from "./framing";
import {
  boundsOf,
  centre,
  childrenOf,
  contains,
  grow,
  holdersOf,
  insetsIn,
  locate,
  locateExactly,
  ORIGIN,
  overlaps,
  type Picture,
  type Spot,
  spotsOf,
  union,
} from "./geometry";
import { InsetRoom } from "./inset-room";
import { nearest } from "./navigation";
import { findVisible } from "./visible";

/** Where the user took hold of a group to open or close it. */
export type Grip = "toggle" | Point | undefined;

/**
 * How the camera goes to boxes. `readable` moves unless they all show and can be read, `centred`
 * always moves, and `panned` keeps the scale and moves only if none of them shows.
 */
export type Framing = "readable" | "centred" | "panned";

/** A box of which fewer pixels than this show counts as off screen. */
const SLIVER = 6;
/** Room for the ring and the links around a box that the camera goes to. */
const SURROUNDINGS = 20;
/** The camera zooms out this far to show a new inset with all the rest. */
const SHRINKING = 0.85;
/** The minimap's padding and its distance from the edges, for each of its sides. */
const MINIMAP_INSET = 14;

/** Decides where the camera goes when the picture changes or boxes are asked for. */
export class Director {
  readonly picture = signal<Picture | null>(null);
  readonly insetRoom = new InsetRoom();
  /** The inset that was asked for last, until the camera has gone to it. */
  private awaitedInset: string | undefined;
  private toggled: { id: string; opens: boolean; grip: Grip } | undefined;
  private wanted: { ids: readonly string[]; framing: Framing } | undefined;
  /** The boxes that were last centred, and the user's count of gestures at that time. */
  private centred: { ids: readonly string[]; gestures: number } | undefined;
  private bookmarked: CameraPlace | undefined;

  constructor(
    private readonly session: Session,
    private readonly camera: Camera,
  ) {}

  /** Whether the camera is still where centring some boxes put it. */
  get isCentred(): boolean {
    return this.centred?.gestures === this.camera.gestures;
  }

  toggle(id: string, grip?: Grip): void {
    const opens = !this.session.expanded.peek().has(id);
    this.toggled = { id, opens, grip };
    this.wanted = this.centred = undefined;
    const picture = this.picture.peek();
    const holders = picture ? holdersOf(picture.scene, id) : [];
    batch(() => {
      // The inset around it may grow past the room, and must not vanish for that.
      this.insetRoom.keep(
        holders.filter((holder) => picture && insetsIn(picture.root).has(holder)),
      );
      if (opens) this.session.open([id]);
      else this.session.close([id]);
    });
  }

  /** Closes a box's inset if that shows, and otherwise gives it one. */
  toggleInset(id: string): void {
    const picture = this.picture.peek();
    if (!picture) return;
    const shown = insetsOf(picture.scene, [...insetsIn(picture.root).keys()], id);
    this.wanted = this.centred = this.toggled = undefined;
    if (shown.length) this.session.insets.remove(id);
    else batch(() => this.showInsets([this.session.insets.add(id)]));
  }

  /** Keeps those insets however narrow the view is, and goes to the last once it is drawn. */
  showInsets(ids: readonly string[]): void {
    this.awaitedInset = ids.at(-1);
    this.insetRoom.keep(ids);
  }

  fit(): void {
    const picture = this.picture.peek();
    if (!picture) return;
    const view = fitted(boundsOf(picture.root), this.camera.size.peek());
    this.centred = undefined;
    this.camera.moved = view.k < READABLE;
    this.camera.glide(view);
  }

  /** Moves the least that puts a box in view and makes it readable. */
  show(spot: Spot, animated = true): void {
    const picture = this.picture.peek();
    if (!picture) return;
    const { direction } = picture;
    const { inside } = spot.placed;
    const entry = inside && entryOf(inside, spot, direction);
    const rect = grow(spot, inside ? 4 : SURROUNDINGS);
    const size = this.camera.size.peek();
    const { target } = this.camera;
    let view = showing(target, size, rect, direction, entry);
    // If the camera has to move anyway, it may as well show what lies around.
    if (view.k !== target.k || Math.hypot(view.x - target.x, view.y - target.y) > 1) {
      view = showing(snug(view, size, picture.root), size, rect, direction, entry);
    }
    this.centred = undefined;
    this.go(this.clearOfMinimap(view, rect, picture), animated);
  }

  /** Makes a bookmarked place the first view. */
  startAt(place: CameraPlace | undefined): void {
    this.bookmarked = place;
  }

  /** Goes to the bookmarked place, or else to the first view and from there to the selection. */
  start(picture: Picture): void {
    const resumed = this.bookmarked && viewAt(this.bookmarked, this.camera, picture);
    // A view without a size starts again once it has one.
    if (this.camera.outerSize.width) this.bookmarked = undefined;
    if (resumed) {
      this.camera.jump(resumed);
      this.camera.moved = !this.bookmarked;
      return;
    }
    const size = this.camera.size.peek();
    const view = home(picture, size);
    const id = this.session.selection.peek().at(-1);
    const spot = id === undefined ? undefined : locate(picture, id);
    if (spot && !contains(areaOf(view, size), spot)) {
      this.camera.jump(snug(pinned(centre(spot), centre(boundsOf(size)), 1), size, picture.root));
    } else this.camera.jump(view);
    if (spot) this.show(spot, false);
    this.camera.moved = false;
  }

  /** Remembers boxes for `reveal`. A mere pan gives way to a move that is waiting. */
  want(ids: readonly string[], framing: Framing): void {
    if (framing === "panned" && this.wanted && this.wanted.framing !== "panned") return;
    this.wanted = ids.length ? { ids, framing } : undefined;
    const centres = this.wanted?.framing === "centred";
    this.centred = centres ? { ids, gestures: this.camera.gestures } : undefined;
  }

  /** Whether boxes are waiting for their picture. */
  get isWanting(): boolean {
    return this.wanted !== undefined;
  }

  /** Goes to the wanted boxes, and keeps wanting them while their levels are on the way. */
  reveal(animated: boolean): void {
    const picture = this.picture.peek();
    if (!picture || !this.wanted) return;
    const { ids, framing } = this.wanted;
    if (!this.session.awaited.peek().size) this.wanted = undefined;
    const spots = spotsOf(picture, ids);
    if (framing !== "panned") this.frame(spots, framing === "centred", picture, animated);
    else if (!this.showsAny(spots, this.camera.size.peek())) this.panTo(spots, animated);
  }

  /** Centres the same boxes again, after a change of size. */
  recentre(picture: Picture): void {
    this.frame(spotsOf(picture, this.centred?.ids ?? []), true, picture, true);
  }

  /** Whether some of the boxes would be on screen at that size. */
  showsAny(spots: readonly Spot[], size: Size): boolean {
    const { target } = this.camera;
    const area = grow(areaOf(target, size), -SLIVER / target.k);
    return spots.some((spot) => overlaps(spot, area));
  }

  /** Pans the least that shows all of the boxes, or if they do not fit, the nearest. */
  panTo(spots: readonly Spot[], animated: boolean): void {
    const picture = this.picture.peek();
    const { target } = this.camera;
    const size = this.camera.size.peek();
    const spot = nearest(spots, areaOf(target, size));
    if (!picture || !spot) return;
    const all = grow(spots.reduce<Rect>(union, spot), SURROUNDINGS);
    const together = fitScale(all, size) >= target.k;
    const rect = together ? all : grow(spot, SURROUNDINGS);
    const { inside } = spot.placed;
    const entry = !together && inside ? entryOf(inside, spot, picture.direction) : undefined;
    const view = pannedTo(target, size, rect, picture.direction, entry);
    this.go(this.clearOfMinimap(view, rect, picture), animated);
  }

  /** Takes a new picture and holds it steady. Returns how far the old one's coordinates shift. */
  replace(next: Picture): Point | undefined {
    const previous = this.picture.peek();
    const { camera } = this;
    camera.limitTo(next.root);
    this.picture.value = next;
    if (!previous || previous.direction !== next.direction) {
      this.start(next);
      return undefined;
    }
    const [from, to] = this.heldByUser(previous, next) ?? this.landmark(previous, next);
    const view = camera.view.peek();
    const { target } = camera;
    camera.jump(pinned(to, toScreen(view, from), view.k));
    if (target !== view) camera.glide(pinned(to, toScreen(target, from), target.k));
    return { x: to.x - from.x, y: to.y - from.y };
  }

  /** After `replace`, brings what matters into view. */
  follow(previous: Picture, next: Picture): void {
    const { camera, toggled } = this;
    const size = camera.size.peek();
    const area = areaOf(camera.target, size);
    if (this.followInsets(previous, next)) return;
    const spot = toggled && locateExactly(next, toggled.id);
    if (!toggled || !this.session.awaited.peek().has(toggled.id)) this.toggled = undefined;
    if (spot) {
      if (spot.placed.inside || !contains(area, spot)) this.show(spot);
      return;
    }
    const rearranged = previous.expanded !== next.expanded && !sameSize(previous, next);
    const fits = contains(area, boundsOf(next.root));
    const lost = !childrenOf(next.root, undefined).some((child) => overlaps(child, area));
    const scale = fitScale(next.root, size);
    const { k } = camera.target;
    // The user's own position is given up only when the whole picture can take its place.
    const shrunk = scale > fitScale(previous.root, size) && scale >= READABLE;
    const better = shrunk && (k < READABLE || (!fits && (scale >= k || !next.expanded.size)));
    if (
      (rearranged && (better || (!camera.moved && !fits))) ||
      (lost && !sameSize(previous, next))
    ) {
      camera.moved = false;
      camera.glide(home(next, size));
    }
  }

  /** Makes room for insets that came or went. Returns whether that settles the camera. */
  private followInsets(previous: Picture, next: Picture): boolean {
    const size = this.camera.size.peek();
    const asked = insetsIn(next.root).get(this.awaitedInset ?? FRAME);
    const differ = insetsIn(previous.root).size !== insetsIn(next.root).size;
    if (asked) this.awaitedInset = undefined;
    else if (!differ || this.camera.moved || this.toggled) return false;
    const isWhole =
      fitScale(next.root, size) >= Math.max(READABLE, this.camera.target.k * SHRINKING);
    if (asked && !isWhole) this.show(asked);
    else {
      this.camera.moved = false;
      this.camera.glide(home(next, size));
    }
    return true;
  }

  /** Shows the boxes readably, or the first of them if they lie too far apart. */
  private frame(spots: Spot[], centred: boolean, picture: Picture, animated: boolean): void {
    const [first] = spots;
    if (!first) return;
    const size = this.camera.size.peek();
    const all = grow(spots.reduce<Rect>(union, first), SURROUNDINGS);
    const together = fitScale(all, size) >= READABLE;
    const rect = together ? all : grow(first, SURROUNDINGS);
    const { inside } = first.placed;
    const entry = !together && inside ? entryOf(inside, first, picture.direction) : undefined;
    let view = this.camera.target;
    const afresh = centred || view.k < READABLE;
    if (afresh || !contains(areaOf(view, size), rect)) {
      const scale = centred && together ? Math.min(1, fitScale(rect, size)) : 1;
      view = pinned(centre(rect), centre(boundsOf(size)), afresh ? scale : view.k);
      view = showing(snug(view, size, picture.root), size, rect, picture.direction, entry);
    } else if (!animated) return; // The first view shows them, and may still adapt to the panels.
    this.go(this.clearOfMinimap(view, rect, picture), animated);
  }

  private go(view: View, animated: boolean): void {
    this.camera.moved = true;
    if (animated) this.camera.glide(view);
    else this.camera.jump(view);
  }

  private clearOfMinimap(view: View, rect: Rect, { root }: Picture): View {
    const size = this.camera.size.peek();
    if (contains(areaOf(view, size), boundsOf(root))) return view;
    const corner = grow(boundsOf(minimapSize(root, size)), MINIMAP_INSET);
    return clearOfCorner(view, size, rect, corner);
  }

  /** The point of the toggled group that stays put, in the old picture and in the new. */
  private heldByUser(previous: Picture, next: Picture): [Point, Point] | undefined {
    if (!this.toggled) return undefined;
    const { id, opens, grip } = this.toggled;
    const [from, to] = [locateExactly(previous, id), locateExactly(next, id)];
    if (!from || !to) return undefined;
    if (grip === "toggle") return [toggleOf(from), toggleOf(to)];
    if (!opens && grip) return [grip, centre(to)];
    return [startOf(from, next), startOf(to, next)];
  }

  /** A box near the middle of the view that both pictures have, preferably a selected one. */
  private landmark(previous: Picture, next: Picture): [Point, Point] {
    const { area } = this.camera;
    const middle = centre(area);
    const selected = new Set(this.session.selection.peek());
    const { boxes, levels } = findVisible(previous.root, area, this.camera.view.peek().k);
    const distance = (spot: Spot) => {
      const { x, y } = centre(spot);
      return selected.has(spot.placed.box.id) ? 0 : Math.hypot(x - middle.x, y - middle.y);
    };
    const frames = levels.flatMap(({ frame }) => frame ?? []).reverse();
    const candidates = [...boxes.toSorted((a, b) => distance(a) - distance(b)), ...frames];
    for (const from of candidates) {
      const to = locateExactly(next, from.placed.box.id);
      if (!to) continue;
      const closedAround = from.placed.inside && !to.placed.inside && !contains(area, from);
      return closedAround ? [middle, centre(to)] : [startOf(from, next), startOf(to, next)];
    }
    return [ORIGIN, ORIGIN];
  }
}

function sameSize(a: Picture, b: Picture): boolean {
  return a.root.width === b.root.width && a.root.height === b.root.height;
}

function toggleOf({ x, y, placed: { toggle = ORIGIN } }: Spot): Point {
  return { x: x + toggle.x, y: y + toggle.y };
}

/** The middle of the side where links enter. */
function startOf(rect: Rect, { direction }: Picture): Point {
  const { x, y } = centre(rect);
  return {
    down: { x, y: rect.y },
    up: { x, y: rect.y + rect.height },
    right: { x: rect.x, y },
    left: { x: rect.x + rect.width, y },
  }[direction];
}
