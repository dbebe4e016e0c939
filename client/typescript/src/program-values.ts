// The typed values of a ProgramBuilder, and their operators.
import { InvalidArgumentError } from "./errors.js";
import type { IntegerType, NumericType, ProgramNode, ProgramOp, Scalar, ScalarType } from "./programs.js";

/** A JavaScript value that stands for one of a type. */
export type Literal<T extends ScalarType = ScalarType> = T extends "bool"
  ? boolean
  : T extends "u64"
    ? number | bigint
    : number;

export type Operand<T extends ScalarType> = Value<T> | Literal<T>;

/** A value of any integer type. A number is a u32. */
export type Index = Value<IntegerType> | number;

/** @internal */
export function scalarOf(type: ScalarType, value: Literal): Scalar {
  return { [type === "bool" ? "boolean" : type]: value } as Scalar;
}

/**
 * A program that is being written. Nodes are known by their places.
 * @internal
 */
export class ProgramTable {
  readonly nodes: ProgramNode[] = [];
  body: number[] = [];

  add(node: ProgramNode): number {
    return this.nodes.push(node) - 1;
  }

  append(statement: ProgramNode): void {
    this.body.push(this.add(statement));
  }

  /** A name that no other variable has, as long as a node is added before the next is asked for. */
  freshName(): string {
    return `v${this.nodes.length}`;
  }

  /** Evaluates the node here into a new variable, and gives that one's name. */
  declare(node: number): string {
    const name = this.freshName();
    this.append({ op: "let", name, operands: [node] });
    return name;
  }

  read<T extends ScalarType>(type: T, name: string): Value<T> {
    return new Value(this, type, this.add({ op: "variable", name }));
  }

  /** Once and here, where the daemon would evaluate an expression anew at each use. */
  evaluate<T extends ScalarType>(type: T, expression: ProgramNode): Value<T> {
    return this.read(type, this.declare(this.add(expression)));
  }

  operand(type: ScalarType, operand: Value<ScalarType> | Literal): number {
    if (!(operand instanceof Value)) return this.add({ op: "literal", value: scalarOf(type, operand) });
    if (operand.table !== this) throw new InvalidArgumentError("a value belongs to another ProgramBuilder");
    return operand.node;
  }

  index(index: Index): number {
    return this.operand("u32", index);
  }

  /** The statements that `write` appends. */
  capture(write: () => void): number[] {
    const outer = this.body;
    this.body = [];
    try {
      write();
      return this.body;
    } finally {
      this.body = outer;
    }
  }
}

/** An expression that was evaluated where it was written, and so never changes. All operands are evaluated. */
export class Value<T extends ScalarType> {
  readonly type: T;
  /** @internal */
  readonly table: ProgramTable;
  /** @internal */
  readonly node: number;

  /** @internal */
  constructor(table: ProgramTable, type: T, node: number) {
    this.type = type;
    this.table = table;
    this.node = node;
  }

  add<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("add", this.type, other);
  }

  subtract<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("subtract", this.type, other);
  }

  multiply<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("multiply", this.type, other);
  }

  divide<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("divide", this.type, other);
  }

  remainder<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("remainder", this.type, other);
  }

  min<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("min", this.type, other);
  }

  max<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("max", this.type, other);
  }

  negate<U extends NumericType>(this: Value<U>): Value<U> {
    return this.table.evaluate(this.type, { op: "negate", operands: [this.node] });
  }

  bitAnd<U extends IntegerType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("bitAnd", this.type, other);
  }

  bitOr<U extends IntegerType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("bitOr", this.type, other);
  }

  bitXor<U extends IntegerType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<U> {
    return this.#combine("bitXor", this.type, other);
  }

  bitNot<U extends IntegerType>(this: Value<U>): Value<U> {
    return this.table.evaluate(this.type, { op: "bitNot", operands: [this.node] });
  }

  shiftLeft<U extends IntegerType>(this: Value<U>, count: Index): Value<U> {
    return this.table.evaluate(this.type, { op: "shiftLeft", operands: [this.node, this.table.index(count)] });
  }

  shiftRight<U extends IntegerType>(this: Value<U>, count: Index): Value<U> {
    return this.table.evaluate(this.type, { op: "shiftRight", operands: [this.node, this.table.index(count)] });
  }

  popcount(this: Value<IntegerType>): Value<"u32"> {
    return this.table.evaluate("u32", { op: "popcount", operands: [this.node] });
  }

  equal(other: Operand<T>): Value<"bool"> {
    return this.#combine("equal", "bool", other);
  }

  notEqual(other: Operand<T>): Value<"bool"> {
    return this.#combine("notEqual", "bool", other);
  }

  less<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<"bool"> {
    return this.#combine("less", "bool", other);
  }

  lessEqual<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<"bool"> {
    return this.#combine("lessEqual", "bool", other);
  }

  greater<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<"bool"> {
    return this.#combine("greater", "bool", other);
  }

  greaterEqual<U extends NumericType>(this: Value<U>, other: Operand<NoInfer<U>>): Value<"bool"> {
    return this.#combine("greaterEqual", "bool", other);
  }

  and(this: Value<"bool">, other: Operand<"bool">): Value<"bool"> {
    return this.#combine("and", "bool", other);
  }

  or(this: Value<"bool">, other: Operand<"bool">): Value<"bool"> {
    return this.#combine("or", "bool", other);
  }

  not(this: Value<"bool">): Value<"bool"> {
    return this.table.evaluate("bool", { op: "not", operands: [this.node] });
  }

  /** The result has the type of `ifTrue`. */
  select<U extends ScalarType>(this: Value<"bool">, ifTrue: Value<U>, ifFalse: Operand<NoInfer<U>>): Value<U> {
    const arms = [ifTrue, ifFalse].map((arm) => this.table.operand(ifTrue.type, arm));
    return this.table.evaluate(ifTrue.type, { op: "select", operands: [this.node, ...arms] });
  }

  cast<U extends ScalarType>(type: U): Value<U> {
    return this.table.evaluate(type, { op: "cast", type, operands: [this.node] });
  }

  #combine<U extends ScalarType>(op: ProgramOp, result: U, other: Value<ScalarType> | Literal): Value<U> {
    return this.table.evaluate(result, { op, operands: [this.node, this.table.operand(this.type, other)] });
  }
}
