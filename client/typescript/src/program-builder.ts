import { type Index, type Literal, type Operand, ProgramTable, Value } from "./program-values.js";
import type {
  Access,
  BufferDeclaration,
  IntegerType,
  ParameterDeclaration,
  Program,
  ProgramOp,
  ScalarType,
  Size3,
} from "./programs.js";

export type AtomicOp = "add" | "and" | "or" | "xor" | "min" | "max" | "exchange";

export interface InputBuffer<T extends ScalarType> {
  /** In elements. */
  length(): Value<"u32">;
  load(index: Index): Value<T>;
}

export interface OutputBuffer<T extends ScalarType> {
  /** In elements. */
  length(): Value<"u32">;
  store(index: Index, value: Operand<T>): void;
}

/** Its atomics need an integer type, and give the value that they found. */
export interface ReadWriteBuffer<T extends ScalarType> extends InputBuffer<T>, OutputBuffer<T> {
  atomic(op: AtomicOp, index: Index, value: Operand<T & IntegerType>): Value<T>;
  compareExchange(index: Index, expected: Operand<T & IntegerType>, value: Operand<T & IntegerType>): Value<T>;
}

/** A value that statements may change. */
export interface ProgramVariable<T extends ScalarType> {
  /** What it holds at this point. */
  get(): Value<T>;
  set(value: Operand<T>): void;
}

/** Writes a program by running code once. The compiler checks types and access, and the daemon the other rules. */
export class ProgramBuilder {
  readonly #table = new ProgramTable();
  readonly #buffers: BufferDeclaration[] = [];
  readonly #parameters: ParameterDeclaration[] = [];
  readonly #workgroupSize: Size3;

  constructor(workgroupSize: number | Size3 = 256) {
    this.#workgroupSize = typeof workgroupSize === "number" ? { x: workgroupSize } : workgroupSize;
  }

  input<T extends ScalarType>(name: string, type: T): InputBuffer<T> {
    return this.#declare(name, type, "readOnly");
  }

  /** It starts as zeros, each time that the program runs. */
  output<T extends ScalarType>(name: string, type: T): OutputBuffer<T> {
    return this.#declare(name, type, "writeOnly");
  }

  inOut<T extends ScalarType>(name: string, type: T): ReadWriteBuffer<T> {
    return this.#declare(name, type, "readWrite");
  }

  /** Each workgroup has its own, which starts as zeros. */
  shared<T extends ScalarType>(name: string, type: T, length: number): ReadWriteBuffer<T> {
    return this.#declare(name, type, "shared", length);
  }

  parameter<T extends ScalarType>(name: string, type: T): Value<T> {
    this.#parameters.push({ name, type });
    return new Value(this.#table, type, this.#table.add({ op: "parameter", name }));
  }

  constant<T extends ScalarType>(type: T, value: Literal<T>): Value<T> {
    return new Value(this.#table, type, this.#table.operand(type, value));
  }

  variable<T extends ScalarType>(type: T, first: Operand<NoInfer<T>>): ProgramVariable<T> {
    const table = this.#table;
    const name = table.declare(table.operand(type, first));
    return {
      get: () => table.evaluate(type, { op: "variable", name }),
      set: (value) => table.append({ op: "assign", name, operands: [table.operand(type, value)] }),
    };
  }

  invocationId(axis: 0 | 1 | 2 = 0): Value<"u32"> {
    return this.#table.evaluate("u32", { op: "invocationId", axis });
  }

  workgroupId(axis: 0 | 1 | 2 = 0): Value<"u32"> {
    return this.#table.evaluate("u32", { op: "workgroupId", axis });
  }

  localId(axis: 0 | 1 | 2 = 0): Value<"u32"> {
    return this.#table.evaluate("u32", { op: "localId", axis });
  }

  if(condition: Operand<"bool">, body: () => void, elseBody: () => void = () => undefined): void {
    const table = this.#table;
    const operands = [table.operand("bool", condition)];
    table.append({ op: "if", operands, body: table.capture(body), elseBody: table.capture(elseBody) });
  }

  /** Counts from `begin` to just before `end`. With two numbers, the counter is a u32. */
  loop<T extends IntegerType = "u32">(
    begin: Value<T> | number,
    end: Value<T> | number,
    body: (counter: Value<T>) => void,
  ): void {
    const table = this.#table;
    const type = [begin, end].find((bound) => bound instanceof Value)?.type ?? ("u32" as T);
    const operands = [table.operand(type, begin), table.operand(type, end)];
    const name = table.freshName();
    const counter = table.read(type, name);
    table.append({ op: "loop", name, operands, body: table.capture(() => body(counter)) });
  }

  return(): void {
    this.#table.append({ op: "return" });
  }

  /** All invocations of a workgroup must reach it together. */
  barrier(): void {
    this.#table.append({ op: "barrier" });
  }

  /** The daemon's messages about the statements within name the label. */
  region(label: string, body: () => void): void {
    this.#table.append({ op: "region", name: label, body: this.#table.capture(body) });
  }

  build(): Program {
    return {
      buffers: [...this.#buffers],
      parameters: [...this.#parameters],
      workgroupSize: this.#workgroupSize,
      nodes: [...this.#table.nodes],
      body: [...this.#table.body],
    };
  }

  #declare<T extends ScalarType>(name: string, type: T, access: Access, length = 0): ReadWriteBuffer<T> {
    this.#buffers.push({ name, type, access, length });
    const table = this.#table;
    const nodeOf = (op: string, index: Index, ...values: (Value<ScalarType> | Literal)[]) => {
      const operands = [table.index(index), ...values.map((value) => table.operand(type, value))];
      return { op: op as ProgramOp, name, operands };
    };
    const atomicName = (op: AtomicOp) => `atomic${op.charAt(0).toUpperCase()}${op.slice(1)}`;
    return {
      length: () => new Value(table, "u32", table.add({ op: "length", name })),
      load: (index) => table.evaluate(type, nodeOf("load", index)),
      store: (index, value) => table.append(nodeOf("store", index, value)),
      atomic: (op, index, value) => table.evaluate(type, nodeOf(atomicName(op), index, value)),
      compareExchange: (index, expected, value) =>
        table.evaluate(type, nodeOf("atomicCompareExchange", index, expected, value)),
    };
  }
}
