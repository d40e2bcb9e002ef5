import { expect, test } from "vitest";
import { hostTheme } from "../../src/theme";

const element = (attributes: Record<string, string>) => ({
  getAttribute: (name: string) => attributes[name] ?? null,
});

test.each([
  [{ "data-jp-theme-light": "false" }, {}, "dark"],
  [{ "data-jp-theme-light": "true" }, { theme: "dark" }, "light"],
  [{}, { theme: "dark" }, "dark"],
  [{ "data-theme": "dark" }, {}, "dark"],
  [{ "data-vscode-theme-kind": "vscode-high-contrast" }, {}, "dark"],
  [{ "data-vscode-theme-kind": "vscode-high-contrast-light" }, {}, "light"],
  [{ "data-theme": "auto" }, {}, null],
  [{}, {}, null],
])("body %j in html %j is %s", (body, html, theme) => {
  expect(hostTheme([element(body), element(html)])).toBe(theme);
});
