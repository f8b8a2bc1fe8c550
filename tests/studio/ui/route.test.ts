import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hrefOf, parseRoute } from "../../../src/studio/ui/route.ts";

describe("routes", () => {
  it("leaves blank parameters out", () => {
    expect(hrefOf("data", { show: "", row: undefined })).toBe("#/data");
    expect(["", "#", "#/"].map((hash) => parseRoute(hash).panel)).toEqual(["", "", ""]);
  });

  it("carries any search through a URL", () => {
    fc.assert(
      fc.property(fc.string({ unit: "grapheme", minLength: 1 }), (search) => {
        const { panel, params } = parseRoute(new URL(hrefOf("data", { search }), "http://localhost/").hash);
        expect([panel, params.get("search")]).toEqual(["data", search]);
      }),
      { seed: 1 },
    );
  });
});
