import { expect, test } from "vitest";
import { readInterface } from "../../src/backends/webgpu/shader-interface.ts";

const shader = (member) => `
struct Quad { a: u32, b: u32, c: u32, d: u32 }
struct Pair { a: u32, b: u32 }
struct Params {
  rows: u32, // A comment, with: f32
  ${member},
  scale: f32
}`;

test("offsets follow WGSL's rules of layout", () => {
  expect(readInterface(shader("@align(16) parts: array<Quad, 3>")).fields).toEqual([
    { name: "rows", offset: 0, isFloat: false },
    { name: "parts", offset: 16, isFloat: false },
    { name: "scale", offset: 64, isFloat: true },
  ]);
});

test.each([
  "shift: i32",
  "half: f16",
  "size: vec2u",
  "size: vec3<u32>",
  "@align(16) cols: u32",
  "@size(8) cols: u32",
  "parts: array<Quad, 3>",
  "@align(16) parts: array<Pair, 3>",
  "@align(16) parts: array<vec4f, 3>",
  "@align(16) parts: array<Quad, COUNT>",
])("the parameter %s is refused, not skipped", (member) => {
  expect(() => readInterface(shader(member))).toThrow(`"${member}"`);
});

test("parameters that overflow their slot, and a binding in another form, are refused", () => {
  expect(() => readInterface(shader("@align(16) parts: array<Quad, 15>"))).toThrow("260 bytes");
  expect(() => readInterface("@group(0) @binding(1) var<storage> input: array<f32>;")).toThrow("input");
});
