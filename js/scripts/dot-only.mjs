// Graphviz's WebAssembly without the layout engines that we never call.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { deflateSync } from "node:zlib";
import { Graphviz } from "@hpcc-js/wasm-graphviz";

const UNUSED = "neato fdp sfdp twopi circo patchwork osage nop nop1 nop2".split(" ");
const CACHE = new URL("../node_modules/.cache/graphview/", import.meta.url);

/** The package holds its binary packed in a string, and shows it only to `instantiate`. */
async function originalBinary() {
  const { instantiate } = WebAssembly;
  let binary;
  WebAssembly.instantiate = (bytes, imports) => {
    binary = new Uint8Array(bytes);
    return instantiate(bytes, imports);
  };
  await Graphviz.load();
  WebAssembly.instantiate = instantiate;
  return binary;
}

function initialMemory(binaryen, module) {
  const segments = Array.from({ length: module.getNumDataSegments() }, (_, index) =>
    module.getDataSegmentInfo(module.getDataSegmentByIndex(index)),
  );
  const memory = Buffer.alloc(Math.max(...segments.map((s) => s.offset + s.data.byteLength)) + 32);
  for (const { offset, data } of segments) memory.set(new Uint8Array(data), offset);
  const table = binaryen.getElementSegmentInfo(module.getElementSegmentByIndex(0));
  const first = binaryen.getExpressionInfo(table.offset).value;
  return { memory, functionAt: (pointer) => table.data[pointer - first] };
}

/**
 * Each engine's entry point, by name. Graphviz lists an engine as a `gvplugin_installed_t`:
 * an id, a name, a quality of 0, and a pointer to its layout and cleanup functions.
 */
function entryPoints(binaryen, module) {
  const { memory, functionAt } = initialMemory(binaryen, module);
  const word = (at) => (at + 4 <= memory.length ? memory.readUInt32LE(at) : 0);
  const entries = new Map();
  for (let at = 0; at < memory.length; at += 4) {
    const text = word(at + 4);
    if (!text || text >= memory.length || word(at) > UNUSED.length || word(at + 8)) continue;
    const name = memory.toString("latin1", text, memory.indexOf(0, text));
    const entry = functionAt(word(word(at + 12)));
    if (UNUSED.includes(name) && entry) entries.set(name, entry);
  }
  if (entries.size !== UNUSED.length) {
    throw new Error(`Graphviz has changed: only ${[...entries.keys()]} were found in its binary.`);
  }
  return entries.values();
}

async function prune(binary) {
  const { default: binaryen } = await import("binaryen");
  const module = binaryen.readBinary(binary);
  const { MutableGlobals, NontrappingFPToInt, BulkMemory, BulkMemoryOpt, SignExt } =
    binaryen.Features;
  const { ExceptionHandling, ReferenceTypes, Multivalue, SIMD128 } = binaryen.Features;
  // Only what Emscripten uses, or the output could need a newer browser than the input.
  module.setFeatures(
    MutableGlobals |
      NontrappingFPToInt |
      BulkMemory |
      BulkMemoryOpt |
      SignExt |
      ExceptionHandling |
      ReferenceTypes |
      Multivalue |
      SIMD128,
  );
  for (const name of entryPoints(binaryen, module)) {
    binaryen.Function.setBody(module.getFunction(name), module.unreachable());
  }
  module.runPasses(["remove-unused-module-elements", "reorder-functions"]);
  return module.emitBinary();
}

/** Compressed with zlib. Pruning takes seconds, so the result is kept. */
export async function dotOnly() {
  const binary = await originalBinary();
  const recipe = await readFile(new URL(import.meta.url));
  const file = new URL(createHash("sha256").update(binary).update(recipe).digest("hex"), CACHE);
  if (!existsSync(file)) {
    const draft = new URL(`${file}.${process.pid}`);
    await mkdir(CACHE, { recursive: true });
    await writeFile(draft, deflateSync(await prune(binary), { level: 9 }));
    await rename(draft, file);
  }
  return readFile(file);
}
