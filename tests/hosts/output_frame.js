// One output of a Colab-like page. It has models of its own, built from JSON state alone, and
// calls the module as anywidget 0.9 does: with no `signal`, no `host` and no catch-all event.
async ({ id, states, hasKernel }) => {
  const state = states[id];
  const listeners = [];
  const emit = (event, ...values) => {
    for (const [name, listener] of [...listeners]) if (name === event) listener(...values);
  };
  const assign = (changes) => {
    const differs = (name) => JSON.stringify(state[name]) !== JSON.stringify(changes[name]);
    const changed = Object.keys(changes).filter(differs);
    Object.assign(state, changes);
    for (const name of changed) emit(`change:${name}`);
  };

  // ipywidgets' model, and anywidget's on top of it, which hears nothing after a late start.
  class WidgetModel {
    comm_live = hasKernel;
    comm = hasKernel ? { on_msg: (handler) => handlers.push(handler) } : undefined;
    widget_manager = manager;
    async _handle_comm_msg({ content: { data } }) {
      if (data.method === "update") assign(data.state);
      if (data.method === "custom") emit("msg:custom", data.content, []);
    }
  }
  class AnyModel extends WidgetModel {
    async _handle_comm_msg(message) {
      if (window.startsLate) throw new Error("[anywidget] Failed to initialize model.");
      return super._handle_comm_msg(message);
    }
  }
  const manager = {
    async get_model(wanted) {
      if (!states[wanted]) throw new Error("not found");
      return wanted === id ? inner : { get: (name) => states[wanted][name] };
    },
  };
  const inner = new AnyModel();
  // Colab's `on_msg` adds a handler, where JupyterLab's replaces it.
  const handlers = [(message) => inner._handle_comm_msg(message).catch(() => {})];

  let unsaved = {};
  window.outbox = [];
  window.hear = (data) => Promise.all(handlers.map((handler) => handler({ content: { data } })));
  const model = {
    get: (name) => state[name],
    set(name, value) {
      unsaved[name] = value;
      assign({ [name]: value });
    },
    save_changes() {
      outbox.push({ method: "update", state: unsaved });
      unsaved = {};
    },
    send: (content) => outbox.push({ method: "custom", content }),
    on: (event, listener) => listeners.push([event, listener]),
    off(event, listener) {
      const index = listeners.findIndex(([name, known]) => name === event && known === listener);
      if (index >= 0) listeners.splice(index, 1);
    },
    widget_manager: manager,
  };

  window.ranWebAssembly = false;
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = (...parts) => {
    window.ranWebAssembly = true;
    return instantiate(...parts);
  };

  const url = URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" }));
  const widget = await (await import(url)).default();
  await widget.initialize({ model });
  await widget.render({ model, el: document.body.appendChild(document.createElement("div")) });
};
