import { dirname } from "node:path";
import { build } from "esbuild";

/** Puts all of Graphviz inside the one function of layout/library.ts, whose text is the worker. */
export const graphvizPlugin = {
  name: "graphviz-in-a-function",
  setup(bundler) {
    bundler.onLoad({ filter: /layout[\\/]library\.ts$/ }, async ({ path }) => {
      const { outputFiles } = await build({
        entryPoints: [path],
        absWorkingDir: dirname(path),
        bundle: true,
        format: "iife",
        globalName: "inner",
        target: "es2022",
        charset: "utf8",
        write: false,
      });
      return {
        contents: `export function library() {\n${outputFiles[0].text}\nreturn inner.library();\n}`,
      };
    });
  },
};
