// Between the suite's JSON, which has the protos' names, and the SDK's values.

export type Json = Record<string, unknown>;

/** Their keys are the user's own names. */
const MAPS = new Set(["bindings", "parameters", "outputs", "files"]);
const ENUM = /^(?:ID_FORMAT|NODE_SET_FORMAT|SOLUTION_FORMAT|COST_MODEL|SCALAR_TYPE|ACCESS|OP)_([A-Z_0-9]+)$/;
const ENUM_FIELDS = new Set(["format", "witnessFormat", "model", "type", "access", "op"]);
const PREFIXES: Partial<Record<string, string>> = {
  access: "ACCESS",
  backend: "BACKEND",
  "buffers.type": "SCALAR_TYPE",
  "calls.method": "",
  "columns.type": "VALUE_TYPE",
  method: "STEP_METHOD",
  moves: "WITNESS_MOVE",
  "nodes.op": "OP",
  "nodes.type": "SCALAR_TYPE",
  "parameters.type": "SCALAR_TYPE",
  residence: "RESIDENCE",
  stopReason: "STOP_REASON",
  way: "PLAN_WAY",
};

const camelCase = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export function fromJson(value: unknown, field = ""): unknown {
  if (Array.isArray(value)) return value.map((element) => fromJson(element, `${field}[]`));
  if (typeof value === "string") {
    if (field === "data") return Buffer.from(value, "base64");
    if (value === "inf" && /^(cost|f64|f32|maxSeconds)\b/.test(field)) return Infinity;
    const name = ENUM_FIELDS.has(field) ? ENUM.exec(value)?.[1] : undefined;
    if (name === "UNSPECIFIED") return undefined;
    return name === undefined ? value : camelCase(name.toLowerCase()).replace("packed", "ids");
  }
  if (typeof value !== "object" || value === null) return value;
  const rename = (name: string) => (MAPS.has(field) ? name : name === "id_format" ? "format" : camelCase(name));
  const { change, ...fields } = value as Json;
  const entries = Object.entries({ ...fields, ...(change as Json | undefined) });
  return Object.fromEntries(entries.map(([name, inner]) => [rename(name), fromJson(inner, rename(name))]));
}

export function toJson(value: unknown, field = "", parent = ""): unknown {
  if (field === "data" && value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    return Array.from(value as unknown[], (element) => toJson(element, field, parent));
  }
  if (typeof value === "bigint") return Number(value);
  if (value === Infinity) return "inf";
  if (typeof value === "string") {
    const prefix = PREFIXES[`${parent}.${field}`] ?? PREFIXES[field];
    if (!prefix) return value;
    return `${prefix}_${value === "unknown" ? "UNSPECIFIED" : snakeCase(value).toUpperCase()}`;
  }
  if (typeof value !== "object" || value === null) return value;
  const isMap = field === "outputs" || field === "files";
  const entries = Object.entries(value).map(([name, inner]) =>
    isMap ? [name, toJson(inner)] : [snakeCase(name), toJson(inner, name, field)],
  );
  return Object.fromEntries(entries);
}
