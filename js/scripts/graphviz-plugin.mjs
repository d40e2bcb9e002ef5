import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { build } from "esbuild";
import { dotOnly } from "./dot-only.mjs";

/** The package's function that unpacks its binary and starts it, up to the unpacking. */
const LOADER = /function (\w+)\(\)\{return (\w+)\?\?=\w+\(\w+\(\w+\)\)(?=,\w+\(\{wasmBinary:)/;

/** Base 85, from "(" up. "~" and "}" stand in for "\\" and "<", which strings and pages escape. */
function encode(bytes) {
  const padded = Buffer.concat([bytes], 4 * Math.ceil(bytes.length / 4));
  let text = "";
  for (let at = 0; at < padded.length; at += 4) {
    for (let power = 4; power >= 0; power--) {
      text += String.fromCharCode(40 + (Math.floor(padded.readUInt32LE(at) / 85 ** power) % 85));
    }
  }
  return text.replaceAll("\\", "~").replaceAll("<", "}");
}

/** Its text goes into the bundle. The browser's own inflater is faster than one in JavaScript. */
async function inflate(text, length) {
  const words = new Uint32Array(text.length / 5);
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const word = (at / 5) | 0;
    words[word] = words[word] * 85 + (code === 126 ? 92 : code === 125 ? 60 : code) - 40;
  }
  const stream = new Response(new Uint8Array(words.buffer, 0, length)).body.pipeThrough(
    new DecompressionStream("deflate"),
  );
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const smallerBinary = {
  name: "smaller-binary",
  setup(bundler) {
    bundler.onLoad({ filter: /wasm-graphviz[\\/]dist[\\/]index\.js$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      if (!LOADER.test(source)) throw new Error("Graphviz has changed: its loader was not found.");
      const packed = await dotOnly();
      const unpack = `await (${inflate})("${encode(packed)}", ${packed.length})`;
      return { contents: source.replace(LOADER, `async function $1(){return $2??=${unpack}`) };
    });
  },
};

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
        plugins: [smallerBinary],
      });
      return {
        contents: `export function library() {\n${outputFiles[0].text}\nreturn inner.library();\n}`,
      };
    });
  },
};
