// Writes down where the camera is, and finds that place again in a new view.
import type { CameraPlace } from "../wire";
import type { Camera } from "./camera";
import { pinned, toScreen, type View } from "./framing";
import { centre, childrenOf, locateExactly, type Picture } from "./geometry";
import { nearest } from "./navigation";
import { findVisible } from "./visible";

/** The camera's place, told by the box nearest to the middle of the view. */
export function placeOf(camera: Camera, { root, direction }: Picture): CameraPlace | undefined {
  const view = camera.view.peek();
  const { boxes } = findVisible(root, camera.area, view.k);
  const middle = { ...centre(camera.area), width: 0, height: 0 };
  const spot = nearest(boxes.length ? boxes : childrenOf(root, undefined), middle);
  if (!spot) return undefined;
  const { x, y } = toScreen(view, spot);
  return { box: spot.placed.box.id, x, y, scale: view.k, ...camera.outerSize, direction };
}

/** The view that shows that place, with the same centre if the size differs. */
export function viewAt(place: CameraPlace, camera: Camera, picture: Picture): View | undefined {
  const spot = locateExactly(picture, place.box);
  if (!spot || place.direction !== picture.direction) return undefined;
  const { width, height } = camera.outerSize;
  const x = place.x + (width - place.width) / 2;
  return pinned(spot, { x, y: place.y + (height - place.height) / 2 }, place.scale);
}
