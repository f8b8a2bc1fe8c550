import { describe, expect, it } from "vitest";
import { hash, mix } from "../../src/core/random.ts";
import { sliceRows } from "../../src/ops/matrix.ts";
import { onEachBackend } from "../support/backends.ts";
import { expectClose, randomValues, Rig } from "../support/kernels.ts";

function isKept(prefixHash, dropoutKey, col, rate) {
  const bits = mix((prefixHash ^ dropoutKey) + Math.imul(2 * (col >> 2) + (col & 1), 0x9e3779b9));
  return (col & 2 ? bits >>> 16 : bits & 0xffff) >= Math.round(rate * 65536);
}

const LAYOUTS = {
  "sharing their columns, with dropout": {
    dropoutRate: 0.3,
    spans: [
      [0, 76],
      [0, 76],
      [0, 76],
    ],
    rank: 8,
    rows: 37,
  },
  "with a gap between them": {
    dropoutRate: 0,
    spans: [
      [4, 44],
      [64, 12],
    ],
    rank: 12,
    rows: 21,
  },
  "of many rows, with dropout": { dropoutRate: 0.1, spans: [[8, 60]], rank: 4, rows: 601 },
  "of one row": { dropoutRate: 0, spans: [[0, 76]], rank: 4, rows: 1 },
};

onEachBackend(
  (device) => {
    describe("LoRA", () => {
      it.each(Object.entries(LAYOUTS))(
        "matches its twins for parts %s",
        async (_, { dropoutRate, spans, rank, rows }) => {
          const rig = new Rig();
          const [activationCols, lowRankCols, scale, skipped] = [76, spans.length * rank, 1.5, 2];
          const parts = spans.map(([firstCol, cols], index) => ({
            firstCol,
            cols,
            matrixStart: 8 + index * rank * activationCols,
            dropoutKey: hash(index),
          }));
          const hashes = Uint32Array.from({ length: rows + skipped }, (_, row) => hash(row, 5));
          const activations = randomValues((rows + skipped) * activationCols, 1);
          const lowRank = randomValues((rows + skipped) * lowRankCols, 2);
          const [matrices, gradients] = [3, 4].map((seed) =>
            randomValues(8 + lowRankCols * activationCols, seed),
          );
          const slice = (values) =>
            sliceRows(rig.matrix(rows + skipped, values.length / (rows + skipped), values), skipped, rows);
          const args = {
            parts,
            scale,
            dropoutRate,
            prefixHashes: rig.buffer(hashes),
            firstToken: skipped,
            activations: slice(activations),
            lowRank: slice(lowRank),
          };
          const [down, up, gradient, matrixBuffer] = [
            slice(lowRank),
            slice(activations),
            rig.buffer(gradients),
            rig.buffer(matrices),
          ];

          await rig.run(device.backend, [
            { op: "loraDown", ...args, lowRank: down, matrices: matrixBuffer },
            { op: "loraUp", ...args, activations: up, matrices: matrixBuffer },
            { op: "loraGradient", ...args, matrices: gradient },
          ]);

          const expected = {
            down: Float64Array.from(lowRank).fill(0, skipped * lowRankCols),
            up: Float64Array.from(activations),
            gradient: Float64Array.from(gradients),
          };
          for (let row = skipped; row < rows + skipped; row++) {
            parts.forEach(({ firstCol, cols, matrixStart, dropoutKey }, part) => {
              for (let at = 0; at < rank * cols; at++) {
                const factor = isKept(hashes[row], dropoutKey, at % cols, dropoutRate)
                  ? scale / (1 - dropoutRate)
                  : 0;
                const activationAt = row * activationCols + firstCol + (at % cols);
                const lowRankAt = row * lowRankCols + part * rank + Math.floor(at / cols);
                expected.down[lowRankAt] += factor * activations[activationAt] * matrices[matrixStart + at];
                expected.up[activationAt] += factor * lowRank[lowRankAt] * matrices[matrixStart + at];
                expected.gradient[matrixStart + at] +=
                  factor * activations[activationAt] * lowRank[lowRankAt];
              }
            });
          }
          expectClose(rig.result(down), expected.down);
          expectClose(rig.result(up), expected.up);
          expectClose(rig.result(gradient), expected.gradient);
        },
      );
    });
  },
  { groupsPerDispatch: 3 },
);

it("drops channels at the given rate, independently of their neighbours and of other projections", () => {
  const draws = 40_000;
  const shareWhere = (test) =>
    Array.from({ length: draws }, (_, at) => test(hash(at >> 6), at % 64)).filter(Boolean).length / draws;
  const dropped = (token, key, col) => !isKept(token, hash(key), col, 0.2);
  expect(shareWhere((token, col) => dropped(token, 0, col))).toBeCloseTo(0.2, 2);
  expect(shareWhere((token, col) => dropped(token, 0, col) && dropped(token, 0, col + 2))).toBeCloseTo(
    0.04,
    2,
  );
  expect(shareWhere((token, col) => dropped(token, 0, col) && dropped(token, 1, col))).toBeCloseTo(0.04, 2);
});
