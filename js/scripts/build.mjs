// Bundles the front end into one module that fetches nothing, and the loader that imports it.
//   node scripts/build.mjs [--debug]

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build, transform } from "esbuild";
import { graphvizPlugin } from "./graphviz-plugin.mjs";

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

const { values: options } = parseArgs({
  options: {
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

const common = {
  absWorkingDir: local(".."),
  outdir: local("../../src/graphview/static"),
  bundle: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  minify: !options.debug,
  logLevel: "warning",
};

await build({
  ...common,
  entryPoints: { widget: "src/hosts/anywidget.ts" },
  alias: { "d3-interpolate": withoutTransitions, "d3-transition": withoutTransitions },
  plugins: [cssAsText, graphvizPlugin],
  // Chromium then compiles it at the import, while the kernel reads the model, and not on first use.
  banner: { js: "//# allFunctionsCalledOnLoad" },
});

const frontEnd = await readFile(`${common.outdir}/widget.js`);
const digest = createHash("sha256").update(frontEnd).digest("hex").slice(0, 16);
await build({
  ...common,
  entryPoints: { loader: "src/hosts/loader.ts" },
  define: { FRONT_END_DIGEST: JSON.stringify(digest) },
});

// The same layout and drawing for the kernel, which parses it before its first picture.
await build({
  ...common,
  entryPoints: { headless: "src/headless/index.ts" },
  format: "iife",
  charset: "ascii",
  // Without Preact's hooks, which need a DOM.
  alias: { "@preact/signals": "@preact/signals-core" },
  plugins: [cssAsText],
});
