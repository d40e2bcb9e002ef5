// One output of a Colab-like page. It has a model of its own, built from JSON state alone, and
// calls the bundle as anywidget 0.9 does: with no `signal`, no `host` and no catch-all event.
async (state) => {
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
  let unsaved = {};
  window.outbox = [];
  window.hear = (message) => {
    if (message.method === "update") assign(message.state);
    if (message.method === "custom") emit("msg:custom", message.content, []);
  };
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
