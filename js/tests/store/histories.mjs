import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

export function kernelHistories() {
  const output = execFileSync(local("../../../.venv/bin/python"), [local("histories.py")], {
    env: { ...process.env, PYTHONPATH: local("../../../tests") },
    maxBuffer: 2 ** 28,
  });
  return JSON.parse(output);
}
