// Reads a shader's bindings and `Params` struct from its source, so that they are declared only there.
import type { Dispatch } from "./dispatch.ts";

export const PARAMS_BYTES = 256;

interface Field {
  name: string;
  offset: number;
  isFloat: boolean;
}

export interface ShaderInterface {
  storage: { binding: number; name: string; writable: boolean }[];
  fields: Field[];
}

export function readInterface(source: string): ShaderInterface {
  const code = source.replace(/\/\/.*/g, "");
  const storage = [...code.matchAll(/@binding\((\d+)\) var<storage, (read|read_write)> (\w+)/g)].map(
    ([, binding, access, name]) => ({ binding: Number(binding), name, writable: access === "read_write" }),
  );
  const members = /struct Params \{([^}]*)\}/.exec(code)?.[1] ?? "";
  let end = 0;
  const fields = [...members.matchAll(/(\w+): (?:([uf]32)|array<\w+, (\d+)>)/g)].map(
    ([, name, scalar, length]) => {
      // An array is declared @align(16), and its elements are four u32 each.
      const offset = scalar ? end : Math.ceil(end / 16) * 16;
      end = offset + (scalar ? 4 : 16 * Number(length));
      return { name, offset, isFloat: scalar === "f32" };
    },
  );
  return { storage, fields };
}

export function packParams(
  target: DataView,
  start: number,
  fields: Field[],
  params: Dispatch["params"],
): void {
  for (const { name, offset, isFloat } of fields) {
    const value = params[name];
    if (value === undefined) throw new Error(`The shader parameter "${name}" has no value.`);
    if (Array.isArray(value))
      value.forEach((word, index) => target.setUint32(start + offset + 4 * index, word, true));
    else if (isFloat) target.setFloat32(start + offset, Number(value), true);
    else target.setUint32(start + offset, Number(value), true);
  }
}
