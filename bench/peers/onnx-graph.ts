// Writes an ONNX file, so that the benchmark needs neither Python nor a download.
import { parse } from "protobufjs";
import type { Dense } from "./weights.ts";

/** The fields of onnx.proto that are used here. */
const SCHEMA = `syntax = "proto2";
  message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
  message Opset { optional string domain = 1; optional int64 version = 2; }
  message Graph {
    repeated Node nodes = 1; optional string name = 2; repeated Tensor constants = 5;
    repeated Value inputs = 11; repeated Value outputs = 12;
  }
  message Node {
    repeated string inputs = 1; repeated string outputs = 2; optional string op = 4;
    repeated Attribute attributes = 5; optional string domain = 7;
  }
  message Attribute { optional string name = 1; optional float f = 2; optional int64 i = 3; optional int32 type = 20; }
  message Tensor { repeated int64 shape = 1; optional int32 type = 2; optional string name = 8; optional bytes data = 9; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 element = 1; optional Shape shape = 2; }
  message Shape { repeated Axis axes = 1; }
  message Axis { optional int64 size = 1; optional string name = 2; }`;

export const ELEMENT = { float32: 1, int32: 6, int64: 7 };
const ATTRIBUTE = { float: 1, int: 2 };
export const CONTRIB = "com.microsoft";

type Axes = (number | string)[];

function valueOf(name: string, element: number, axes: Axes): object {
  const shape = { axes: axes.map((axis) => (typeof axis === "number" ? { size: axis } : { name: axis })) };
  return { name, type: { tensor: { element, shape } } };
}

export class OnnxGraph {
  private readonly lists: Record<"nodes" | "constants" | "inputs" | "outputs", object[]> = {
    nodes: [],
    constants: [],
    inputs: [],
    outputs: [],
  };
  private names = 0;

  input(name: string, element: number, axes: Axes): string {
    this.lists.inputs.push(valueOf(name, element, axes));
    return name;
  }

  output(name: string, axes: Axes): string {
    this.lists.outputs.push(valueOf(name, ELEMENT.float32, axes));
    return name;
  }

  floats({ values, shape }: Dense): string {
    return this.constant(ELEMENT.float32, shape, values.buffer);
  }

  integers(values: number | number[]): string {
    const shape = Array.isArray(values) ? [values.length] : [];
    return this.constant(ELEMENT.int64, shape, BigInt64Array.from([values].flat(), BigInt).buffer);
  }

  newName(): string {
    return `value ${this.names++}`;
  }

  /** Gives the name of its first output. An empty name leaves an input or output out. */
  node(
    op: string,
    inputs: string[],
    options: { outputs?: string[]; domain?: string; attributes?: Record<string, number> } = {},
  ): string {
    const { outputs = [this.newName()], domain } = options;
    const attributes = Object.entries(options.attributes ?? {}).map(([name, value]) =>
      Number.isInteger(value)
        ? { name, i: value, type: ATTRIBUTE.int }
        : { name, f: value, type: ATTRIBUTE.float },
    );
    this.lists.nodes.push({ op, inputs, outputs, domain, attributes });
    return outputs[0];
  }

  encode(): Uint8Array {
    const opsets = [
      { domain: "", version: 14 },
      { domain: CONTRIB, version: 1 },
    ];
    const model = { irVersion: 8, opsets, graph: { name: "model", ...this.lists } };
    return parse(SCHEMA).root.lookupType("Model").encode(model).finish();
  }

  private constant(type: number, shape: number[], buffer: ArrayBuffer): string {
    const name = this.newName();
    this.lists.constants.push({ name, type, shape, data: new Uint8Array(buffer) });
    return name;
  }
}
