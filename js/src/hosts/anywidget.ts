import { mount } from "../app";
import { createSession } from "../store/session";
import { showFailure } from "./failure";
import { modelHost, type WidgetModel } from "./model";

export { showPage } from "./page";

/** Called once for each model. Some hosts share this module between widgets. */
export default function widget() {
  let session: ReturnType<typeof createSession> | undefined;
  let failure: unknown = new Error("the host did not initialize the widget");
  return {
    initialize({ model }: { model: WidgetModel }) {
      try {
        session = createSession(modelHost(model));
      } catch (error) {
        failure = error;
      }
      return () => session?.dispose();
    },
    render({ el }: { el: HTMLElement }) {
      try {
        return session ? mount(el, session) : showFailure(el, failure);
      } catch (error) {
        return showFailure(el, error);
      }
    },
  };
}
