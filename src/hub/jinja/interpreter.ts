// @huggingface/jinja's interpreter, with the steps replaced in which it departs from Python's Jinja.
import { Environment, Interpreter, Template } from "@huggingface/jinja";
import { FILTERS, OPERATORS, TESTS } from "./filters.ts";
import { KEYWORDS, STRING_METHODS } from "./strings.ts";
import { itemsOf, listOf, plainOf, textOf, type Value, valueOf } from "./values.ts";

type Child =
  | "object"
  | "property"
  | "callee"
  | "operand"
  | "filter"
  | "test"
  | "left"
  | "right"
  | "operator"
  | "key"
  | "iterable";

/** The library does not export the types of its syntax tree. Each kind of node has some of these fields. */
interface Node extends Record<Child, Node>, Record<"body" | "alternate" | "defaultBlock" | "args", Node[]> {
  type: string;
  value: never;
  computed: boolean;
  negate: boolean;
}

const SILENT_STATEMENTS = ["Set", "Macro", "Comment"];

/** Stands for an expression that has been evaluated already. */
const known = (value: Value): Node => ({ type: "Known", value }) as Node;

function own<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/** The library prints a body by itself. Wrapped in a program of its own, each comes through `evaluate`. */
function wrapBodies(node: Node, program: Node): void {
  const wrap = (type: string, body: Node[]): Node =>
    Object.assign(Object.create(program) as Node, { type, body });
  for (const key of ["body", "alternate", "defaultBlock"] as const) {
    node[key]?.forEach((child) => wrapBodies(child, program));
    if (!node[key] || node.type === "Program") continue;
    node[key] = [wrap(node.type === "For" && key === "body" ? "Iteration" : "Program", node[key])];
  }
}

class PythonInterpreter extends Interpreter {
  /** The library throws these, and so loses what the iteration has printed. */
  private jump?: string;

  override evaluate(statement: { type: string } | undefined, scope: Environment): Value {
    const node = statement as Node | undefined;
    return (node && this.replacement(node, scope)) ?? super.evaluate(node, scope);
  }

  private replacement(node: Node, scope: Environment): Value | undefined {
    switch (node.type) {
      case "Known":
        return node.value;
      case "Program":
        return this.print(node.body, scope);
      case "Iteration":
        if (this.jump === "Break") return valueOf("");
        this.jump = undefined;
        // What an iteration sets is gone by the next.
        return this.print(node.body, new Environment(scope));
      case "Break":
      case "Continue":
        this.jump = node.type;
        return valueOf("");
      case "For":
        return this.loop(node, scope);
      case "CallExpression":
        return node.callee.type === "MemberExpression" && !node.callee.computed
          ? this.callMethod(node, scope)
          : undefined;
      case "MemberExpression":
        return node.computed && node.property.type !== "SliceExpression"
          ? this.subscript(node, scope)
          : undefined;
      case "FilterExpression":
        return this.filter(node.filter, this.evaluate(node.operand, scope), scope);
      case "FilterStatement":
        return this.filter(node.filter, this.print(node.body, scope), scope);
      case "TestExpression": {
        const test = own(TESTS, node.test.value);
        return test && valueOf(test(this.evaluate(node.operand, scope)) !== node.negate);
      }
      case "BinaryExpression":
        return this.operate(node, scope);
      default:
        return undefined;
    }
  }

  private print(body: Node[], scope: Environment): Value {
    let text = "";
    for (const node of body) {
      const value = this.evaluate(node, scope);
      if (!SILENT_STATEMENTS.includes(node.type)) text += textOf(value);
      if (this.jump) break;
    }
    return valueOf(text);
  }

  private loop(node: Node, scope: Environment): Value {
    let { iterable } = node;
    if (iterable.type !== "SelectExpression") {
      const value = this.evaluate(iterable, scope);
      const items = itemsOf(value);
      iterable = known(items ? listOf(items) : value);
    }
    const text = super.evaluate({ ...node, iterable } as Node, scope);
    this.jump = undefined;
    return text;
  }

  private argumentsOf(name: string, args: Node[], scope: Environment): never[] {
    const values: unknown[] = [];
    for (const [at, arg] of args.entries()) {
      const isNamed = arg.type === "KeywordArgumentExpression";
      const place = isNamed ? (own(KEYWORDS, name)?.indexOf(arg.key.value) ?? -1) : at;
      if (place < 0) throw new Error(`${name} takes no argument named ${arg.key.value}`);
      values[place] = plainOf(this.evaluate(isNamed ? arg.value : arg, scope));
    }
    return values as never[];
  }

  private callMethod(node: Node, scope: Environment): Value {
    const name: string = node.callee.property.value;
    const object = this.evaluate(node.callee.object, scope);
    const method = own<(text: string, ...args: never[]) => unknown>(STRING_METHODS, name);
    if (method && typeof object.value === "string")
      return valueOf(method(object.value, ...this.argumentsOf(name, node.args, scope)));
    // A dictionary's method comes before its key of the same name, and JSON schemas have one named "items".
    const builtin = object.builtins.get(name);
    if (!builtin && !(object.value instanceof Map && object.value.has(name)))
      throw new Error(`the method ${name} is not supported on this value`);
    const callee = builtin ? known(builtin) : { ...node.callee, object: known(object) };
    return super.evaluate({ ...node, callee } as Node, scope);
  }

  private subscript(node: Node, scope: Environment): Value {
    const [object, property] = [this.evaluate(node.object, scope), this.evaluate(node.property, scope)];
    const { value } = object;
    if (typeof value === "string" && typeof property.value === "number")
      return valueOf([...value].at(property.value));
    if (value instanceof Map && typeof property.value !== "string") return valueOf(undefined);
    return super.evaluate({ ...node, object: known(object), property: known(property) } as Node, scope);
  }

  private filter(filter: Node, operand: Value, scope: Environment): Value {
    const name: string = (filter.callee ?? filter).value;
    return (
      own(FILTERS, name)?.(operand, ...this.argumentsOf(name, filter.args ?? [], scope)) ??
      super.evaluate({ type: "FilterExpression", operand: known(operand), filter } as Node, scope)
    );
  }

  private operate(node: Node, scope: Environment): Value | undefined {
    const operator = own(OPERATORS, node.operator.value);
    if (!operator) return undefined;
    const [left, right] = [this.evaluate(node.left, scope), this.evaluate(node.right, scope)];
    const result = operator(left, right);
    return result === undefined
      ? super.evaluate({ ...node, left: known(left), right: known(right) } as Node, scope)
      : valueOf(result);
  }
}

const GLOBALS = {
  ...{ true: true, false: false, none: null, True: true, False: false, None: null },
  raise_exception(message: string): never {
    throw new Error(message);
  },
  range(...bounds: number[]): number[] {
    const [start, stop, step = 1] = bounds.length === 1 ? [0, ...bounds] : bounds;
    return Array.from({ length: Math.ceil((stop - start) / step) }, (_, at) => start + at * step);
  },
};

/** `asLibrary` leaves the library's differences in. */
export function compileJinja(
  source: string,
  asLibrary = false,
): (variables: Record<string, unknown>) => string {
  // Python's Jinja reads every kind of line end as "\n".
  const { parsed } = new Template(source.replace(/\r\n?/g, "\n"));
  if (!asLibrary) wrapBodies(parsed as Node, parsed as Node);
  return (variables) => {
    const scope = new Environment();
    for (const [name, value] of Object.entries({ ...GLOBALS, ...variables })) scope.set(name, value);
    return new (asLibrary ? Interpreter : PythonInterpreter)(scope).run(parsed).value as string;
  };
}
