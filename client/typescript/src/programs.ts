// Data-parallel kernels as data. docs/programs.md gives the rules, and programs.proto the operands of each op.
import { ProgramService } from "./generated/knaster/v1/programs_pb.js";
import { Image } from "./images.js";
import type { ImageResult, KeptResult } from "./info.js";
import type { CallOptions, Keep } from "./options.js";
import type { Session } from "./wire/session.js";

export type IntegerType = "u32" | "i32" | "u64";
export type NumericType = IntegerType | "f32";
export type ScalarType = NumericType | "bool";

/** A value with its type. A download gives a u64 as a bigint. */
export type Scalar =
  { u32: number } | { i32: number } | { u64: bigint | number } | { f32: number } | { boolean: boolean };

/** An axis that is left out is 1. */
export interface Size3 {
  x?: number;
  y?: number;
  z?: number;
}

export type Access = "readOnly" | "writeOnly" | "readWrite" | "shared";

export interface BufferDeclaration {
  name: string;
  type: ScalarType | "unknown";
  access: Access | "unknown";
  /** In elements, and only for a shared buffer. */
  length?: number;
}

export interface ParameterDeclaration {
  name: string;
  type: ScalarType | "unknown";
}

// prettier-ignore
export type ProgramOp =
  | "literal" | "variable" | "parameter" | "load" | "length" | "invocationId" | "workgroupId" | "localId"
  | "add" | "subtract" | "multiply" | "divide" | "remainder" | "min" | "max" | "negate"
  | "bitAnd" | "bitOr" | "bitXor" | "bitNot" | "shiftLeft" | "shiftRight" | "popcount"
  | "equal" | "notEqual" | "less" | "lessEqual" | "greater" | "greaterEqual" | "and" | "or" | "not" | "select" | "cast"
  | "atomicAdd" | "atomicAnd" | "atomicOr" | "atomicXor" | "atomicMin" | "atomicMax" | "atomicExchange"
  | "atomicCompareExchange"
  | "let" | "assign" | "store" | "if" | "loop" | "return" | "barrier" | "region"
  | "unknown";

/** An expression or a statement. It refers to other nodes by their places in the program's table. */
export interface ProgramNode {
  op: ProgramOp;
  operands?: readonly number[];
  name?: string;
  value?: Scalar;
  type?: ScalarType | "unknown";
  axis?: number;
  body?: readonly number[];
  elseBody?: readonly number[];
}

/** What a `ProgramBuilder` makes. */
export interface Program {
  buffers?: readonly BufferDeclaration[];
  parameters?: readonly ParameterDeclaration[];
  workgroupSize?: Size3;
  nodes?: readonly ProgramNode[];
  /** The statements that each invocation runs. */
  body?: readonly number[];
}

/** A program, or the name of an image of one. */
export type ProgramSource = Program | string;

export interface CompileProgramOptions extends CallOptions {
  /** Keeps the program as an image, so that later calls need only its name. */
  keep?: Keep;
  withCudaSource?: boolean;
  withPtx?: boolean;
}

export interface CompileProgramResult extends KeptResult {
  /** The cache key, in hexadecimal. */
  digest: string;
  cudaSource: string;
  ptx: string;
}

export interface DownloadProgramResult extends ImageResult {
  program: Required<Program>;
}

/** @internal */
export function sourceFields(program: ProgramSource): object {
  return typeof program === "string" ? { image: program } : { definition: program };
}

/** @internal */
export async function compileProgram(
  session: Session,
  program: ProgramSource,
  options?: CompileProgramOptions,
): Promise<CompileProgramResult> {
  type Reply = KeptResult & { digest: string; cudaSource: Uint8Array; ptx: Uint8Array };
  const fields = { ...options, program: sourceFields(program) };
  const reply = await session.call<Reply>(ProgramService.method.compileProgram, fields);
  const decoder = new TextDecoder();
  return { ...reply, cudaSource: decoder.decode(reply.cudaSource), ptx: decoder.decode(reply.ptx) };
}

/** A resident program. A step of a dispatch takes its name. */
export class ProgramImage extends Image {
  download(options?: CallOptions): Promise<DownloadProgramResult> {
    return this.call(ProgramService.method.downloadProgram, { ...options });
  }

  /** Warms the cache, and on request gives the CUDA source and the PTX. */
  compile(options?: CompileProgramOptions): Promise<CompileProgramResult> {
    return compileProgram(this.session, this.name, options);
  }
}
