/** The whole front end: what the loader imports, what a page carries, and a widget by itself. */

import { mount } from "../app";
import { createSession } from "../store/session";
import { type FrontEnd, widgetHooks } from "./lifecycle";
import { modelHost } from "./model";

export { showPage } from "./page";

export const start: FrontEnd["start"] = (model, connection, earlyDeltas) => {
  const session = createSession(modelHost(model, connection), earlyDeltas);
  return { mount: (el) => mount(el, session), dispose: session.dispose };
};

export default () => widgetHooks(async () => ({ start }));
