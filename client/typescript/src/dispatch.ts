import type { Bytes } from "./columns.js";
import { DataLossError } from "./errors.js";
import { ProgramService } from "./generated/knaster/v1/programs_pb.js";
import type { ImageInfo, Result } from "./info.js";
import type { CallOptions, Retention } from "./options.js";
import { type Literal, scalarOf } from "./program-values.js";
import { type ProgramSource, type Scalar, type Size3, sourceFields } from "./programs.js";
import { checkArray, checkObject, refusal } from "./wire/checks.js";
import { checkBytes } from "./wire/columns.js";
import type { Session } from "./wire/session.js";

export interface DispatchStep {
  program: ProgramSource;
  /** From a buffer that the program declares to one of the call's. Without an entry, their names are equal. */
  bindings?: Readonly<Record<string, string>>;
  /** A bare value gets the declared type. For a program that is an image, give the type too, as in `{ f32: 2 }`. */
  parameters?: Readonly<Record<string, Scalar | Literal>>;
  /** In workgroups. By default, each element of the program's first output gets an invocation. */
  grid?: Size3;
}

/** Memory that the steps share. Set one of the first four fields. */
export interface DispatchBuffer {
  data?: Bytes;
  zeroBytes?: number;
  /** A buffer image. If a step writes to it, and `keep` is not set, it gets a new version. */
  resident?: string;
  /** A column of a graph, an e-graph or regions, as programs.proto names it. It can only be read. */
  column?: { image: string; column: string };
  /** Sends the final contents back. */
  download?: boolean;
  /** Makes the final contents the buffer image of this name. */
  keep?: string;
  /** Of the image that this buffer changes. */
  expectedVersion?: number;
  retention?: Retention;
  /** Lets `keep` take the place of an image of another kind. */
  replace?: boolean;
}

export interface DispatchOptions extends CallOptions {
  /** Runs the steps again until all bytes of this buffer are zero. */
  repeat?: { untilZero: string; maxPasses?: number };
  /** Writes to resident buffers without first copying them. A failure then leaves them invalid. */
  inPlace?: boolean;
  /** What the loops of one invocation may spend. */
  loopBudget?: number;
  requestId?: string;
}

export interface DispatchOutput {
  /** Empty without `download`. It fills its `buffer`, so `new Float32Array(data.buffer)` and the like are safe. */
  data: Uint8Array<ArrayBuffer>;
  /** The image that the buffer changed or made. */
  kept?: ImageInfo;
}

export interface DispatchResult<Name extends string = string> extends Result {
  /** One for each buffer of the call. */
  outputs: Record<Name, DispatchOutput>;
  passes: number;
  /** False when `maxPasses` ended the passes. */
  converged: boolean;
}

interface DispatchReply extends Omit<DispatchResult, "outputs"> {
  outputs: { name: string; downloadedBytes?: number; kept?: ImageInfo }[];
  data: Uint8Array<ArrayBuffer>;
}

function stepFields({ program, parameters = {}, ...step }: DispatchStep, index: number): object {
  const path = `steps[${index}].parameters`;
  const declared = typeof program === "object" ? (program.parameters ?? []) : [];
  const scalars = Object.entries(checkObject(path, parameters)).map(([name, value]) => {
    if (typeof value === "object") return [name, value] as const;
    const type = declared.find((parameter) => parameter.name === name)?.type ?? "unknown";
    if (type !== "unknown") return [name, scalarOf(type, value as Literal)] as const;
    throw refusal(`${path}.${name}`, value, "declared by the step's program, or have a type, as in { f32: 2 }");
  });
  return { ...step, program: sourceFields(program), parameters: Object.fromEntries(scalars) };
}

/** Only the daemon knows what a program image writes. */
function mayWrite({ program, bindings = {} }: DispatchStep, buffer: string): boolean {
  if (typeof program !== "object") return true;
  const written = (program.buffers ?? []).filter(({ access }) => access !== "readOnly" && access !== "shared");
  return written.some(({ name }) => (Object.hasOwn(bindings, name) ? bindings[name] : name) === buffer);
}

function outputsOf(names: string[], { outputs, data }: DispatchReply): Record<string, DispatchOutput> {
  const found = new Map<string, DispatchOutput>(names.map((name) => [name, { data: new Uint8Array() }]));
  let at = 0;
  for (const { name, downloadedBytes = 0, ...output } of outputs) {
    found.set(name, { ...output, data: downloadedBytes === data.length ? data : data.slice(at, at + downloadedBytes) });
    at += downloadedBytes;
  }
  if (at !== data.length) throw new DataLossError(`the reply has ${data.length} bytes for outputs of ${at}`);
  return Object.fromEntries(found);
}

/** @internal */
export async function dispatch<Name extends string>(
  session: Session,
  steps: readonly DispatchStep[],
  buffers: Readonly<Record<Name, DispatchBuffer>>,
  options?: DispatchOptions,
): Promise<DispatchResult<Name>> {
  const arrays: Uint8Array[] = [];
  const listed = Object.entries(checkObject("buffers", buffers)).map(([name, given]) => {
    const { data, ...buffer } = checkObject(`buffers.${name}`, given) as DispatchBuffer;
    const bytes = data === undefined ? undefined : checkBytes(`buffers.${name}.data`, data);
    if (bytes !== undefined) arrays.push(bytes);
    return { ...buffer, name, inlineBytes: bytes?.length };
  });
  const fields = { ...options, steps: checkArray("steps", steps).map(stepFields), buffers: listed, data: arrays };
  const changes = listed.some(({ name, keep, resident }) => keep || (resident && steps.some((s) => mayWrite(s, name))));
  const reply = await session.call<DispatchReply>(ProgramService.method.dispatch, fields, changes);
  const { passes, converged, statistics } = reply;
  return { outputs: outputsOf(Object.keys(buffers), reply), passes, converged, statistics };
}
