import boxes from "./boxes.css";
import changes from "./changes.css";
import colors from "./colors.css";
import distance from "./distance.css";
import exhibits from "./exhibits.css";
import failure from "./failure.css";
import insets from "./insets.css";
import links from "./links.css";
import notes from "./notes.css";
import overlays from "./overlays.css";
import slabs from "./slabs.css";
import surface from "./surface.css";

/** In the order that they override one another. */
export const canvasCss = [
  colors,
  surface,
  boxes,
  insets,
  slabs,
  exhibits,
  links,
  distance,
  notes,
  changes,
  failure,
  overlays,
].join("\n");
