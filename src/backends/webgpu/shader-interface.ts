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

/** An array holds `vec4u`, or a struct of four `u32`. Any other width would shift the fields after it. */
function isFourWords(type: string, code: string): boolean {
  const members = membersOf(type, code);
  return type === "vec4u" || (members.length === 4 && members.every((member) => /^\w+: u32$/.test(member)));
}

function membersOf(struct: string, code: string): string[] {
  const body = new RegExp(String.raw`struct\s+${struct}\s*\{([^}]*)\}`).exec(code)?.[1] ?? "";
  return body
    .split(/,(?![^<]*>)/)
    .map((member) => member.trim())
    .filter(Boolean);
}

export function readInterface(source: string): ShaderInterface {
  const code = source.replace(/\/\/.*/g, "");
  const storage = [...code.matchAll(/.*var\s*<\s*storage.*/g)].map(([line]) => {
    const [, binding, access, name] =
      /@binding\((\d+)\) var<storage, (read|read_write)> (\w+)/.exec(line) ?? [];
    if (!name) throw new Error(`The shader binding "${line.trim()}" is in a form that Merit does not read.`);
    return { binding: Number(binding), name, writable: access === "read_write" };
  });
  let end = 0;
  const fields = membersOf("Params", code).map((member) => {
    const [, name, scalar] = /^(\w+): ([uf]32)$/.exec(member) ?? [];
    const [, array, element, length] = /^@align\(16\) (\w+): array<(\w+), (\d+)>$/.exec(member) ?? [];
    if (!scalar && !(array && isFourWords(element, code)))
      throw new Error(
        `The shader parameter "${member}" is not a u32, an f32 or an @align(16) array of four u32 each.`,
      );
    const offset = scalar ? end : Math.ceil(end / 16) * 16;
    end = offset + (scalar ? 4 : 16 * Number(length));
    return { name: name ?? array, offset, isFloat: scalar === "f32" };
  });
  if (end > PARAMS_BYTES) throw new Error(`The shader's parameters take ${end} bytes, over ${PARAMS_BYTES}.`);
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
