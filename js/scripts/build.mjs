// Bundles the front end into one module that fetches nothing.
//   node scripts/build.mjs [--entry FILE] [--outfile FILE] [--debug]

import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build, transform } from "esbuild";
import { graphvizPlugin } from "./graphviz-plugin.mjs";

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

const { values: options } = parseArgs({
  options: {
    entry: { type: "string", default: local("../src/hosts/anywidget.ts") },
    outfile: { type: "string", default: local("../../src/graphview/static/widget.js") },
    debug: { type: "boolean", default: false },
  },
});

const withoutTransitions = local("d3-without-transitions.mjs");

const cssAsText = {
  name: "css-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(await readFile(path), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    });
  },
};

await build({
  absWorkingDir: local(".."),
  entryPoints: [options.entry],
  outfile: options.outfile,
  bundle: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  minify: !options.debug,
  alias: { "d3-interpolate": withoutTransitions, "d3-transition": withoutTransitions },
  plugins: [cssAsText, graphvizPlugin],
  logLevel: "warning",
});

// The same layout and drawing for the kernel, which parses it before its first picture.
await build({
  absWorkingDir: local(".."),
  entryPoints: [local("../src/headless/index.ts")],
  outfile: local("../../src/graphview/static/headless.js"),
  bundle: true,
  target: "es2022",
  minify: !options.debug,
  // Without Preact's hooks, which need a DOM.
  alias: { "@preact/signals": "@preact/signals-core" },
  plugins: [cssAsText],
  logLevel: "warning",
});
