import { expect, test } from "vitest";
import { withCommas } from "../../src/format";
import { fitText, measure } from "../../src/layout/text";

test("accents take no room, and Chinese and emoji take an em or more", () => {
  expect(measure("re\u0301sumé", "label")).toBe(measure("resume", "label"));
  expect(measure("注意力", "label")).toBe(36);
  expect(measure("🙂", "label")).toBeGreaterThan(14);
});

test("what cannot be drawn is spelled out, and a surrogate pair is kept", () => {
  expect(fitText("a\n\0\u202e\ud800🙂", "label", 500).text).toBe("a\\n\\x00\\u202e\\ud800🙂");
});

test("digits are grouped as Intl groups them", () => {
  for (const amount of [0, 999, 1000, -12345.678, 0.00123, 123456789]) {
    expect(withCommas(amount)).toBe(amount.toLocaleString("en-US", { maximumFractionDigits: 9 }));
  }
});
