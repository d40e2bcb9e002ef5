// Bundles the front end into one module that fetches nothing.
//   node scripts/build.mjs [--entry FILE] [--outfile FILE] [--debug]

import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { graphvizPlugin } from "./graphviz-plugin.mjs";

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

const { values: options } = parseArgs({
  options: {
    entry: { type: "string", default: local("../src/hosts/anywidget.ts") },
    outfile: { type: "string", default: local("../../src/graphview/static/widget.js") },
    debug: { type: "boolean", default: false },
  },
});

await build({
  absWorkingDir: local(".."),
  entryPoints: [options.entry],
  outfile: options.outfile,
  bundle: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  minify: !options.debug,
  loader: { ".css": "text" },
  plugins: [graphvizPlugin],
  logLevel: "warning",
});
