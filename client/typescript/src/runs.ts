// The calls that run rules, each as a promise and as events.
import type { Message } from "@bufbuild/protobuf";

import type { IdFormat } from "./columns.js";
import { KnasterError } from "./errors.js";
import { extractionFields, withTerms } from "./extraction.js";
import * as proto from "./generated/knaster/v1/saturation_pb.js";
import { termTable } from "./rules.js";
import type {
  EgglogProgram,
  IterationReport,
  ProgramOutput,
  RunEgglogOptions,
  RunEgglogResult,
  RunEvent,
  RunOptions,
  RunResult,
  SaturateOptions,
  SaturateResult,
} from "./saturation.js";
import { checkArray, checkObject, checkText } from "./wire/checks.js";
import { decode } from "./wire/decode.js";
import type { Call, Session } from "./wire/session.js";

type Named<Options> = Options & { name?: string };

interface Run extends Call {
  onIteration: RunOptions["onIteration"];
}

/** Text travels in `data`, which has no limit on its size. */
function egglogRun(program: EgglogProgram, { files = {}, onIteration, ...options }: Named<RunEgglogOptions>): Run {
  const texts: Uint8Array[] = [];
  const inline = (path: string, text: unknown) => {
    const bytes = Buffer.from(checkText(path, text));
    texts.push(bytes);
    return bytes.length;
  };
  const sources = checkArray("the program", typeof program === "string" ? [program] : program).map((source, i) => {
    const { text, ...place } = typeof source === "string" ? { text: source } : checkObject(`sources[${i}]`, source);
    return { ...place, inlineBytes: inline(`sources[${i}].text`, text) };
  });
  const inputs = Object.entries(checkObject("files", files)).map(([name, text]) => ({
    name,
    inlineBytes: inline(`files.${name}`, text),
  }));
  const fields = { ...options, sources, files: inputs, data: Buffer.concat(texts) };
  return { method: proto.SaturationService.method.runEgglog, fields, onIteration };
}

function saturation({ terms, extract, format, onIteration, ...options }: Named<SaturateOptions<IdFormat>>): Run {
  const fields = {
    ...options,
    terms: Array.isArray(terms) ? termTable(terms) : terms,
    extract: extract ? extractionFields(extract === true ? {} : extract) : undefined,
    format: format ?? "names",
  };
  return { method: proto.SaturationService.method.saturate, fields, onIteration };
}

function* eventsOf(part: Message): Generator<RunEvent<never>> {
  for (const { kind } of (part as proto.RunEgglogResponse).events) {
    if (kind.case === "output") {
      yield { kind: "output", ...(decode(proto.ProgramOutputSchema, kind.value) as ProgramOutput) };
    } else if (kind.case === "progress") {
      yield { kind: "iteration", ...(decode(proto.IterationProgressSchema, kind.value) as IterationReport) };
    }
  }
}

async function* watch<Result>(
  session: Session,
  { method, fields, onIteration }: Run,
  finish: (reply: Result) => Result = (reply) => reply,
): AsyncGenerator<RunEvent<Result>, void> {
  function* take(part: Message): Generator<RunEvent<never>> {
    for (const event of eventsOf(part)) {
      if (event.kind === "iteration") onIteration?.(event);
      yield event;
    }
  }
  const call = { method, fields: { ...fields, withProgress: true } };
  const result = yield* session.stream<RunEvent<never>, Result>(call, { field: "events", take });
  yield { kind: "result", result: finish(result) };
}

/** Output is only handed over at the end, and so does not prevent a retry. */
async function gather<Result>(session: Session, run: Run, written = new Map<string, string>()): Promise<Result> {
  const { method, fields, onIteration } = run;
  function* take(part: Message): Generator<IterationReport> {
    for (const event of eventsOf(part)) {
      if (event.kind === "iteration") {
        onIteration?.(event);
        yield event;
      } else if (event.kind === "output") {
        written.set(event.file, (event.replace ? "" : (written.get(event.file) ?? "")) + event.text);
      }
    }
  }
  const call = { method, fields: { ...fields, withProgress: onIteration !== undefined } };
  const reports = session.stream<IterationReport, Result>(call, {
    field: "events",
    take,
    reset: () => written.clear(),
  });
  for (;;) {
    const next = await reports.next();
    if (next.done === true) return next.value;
  }
}

export async function runEgglog(
  session: Session,
  program: EgglogProgram,
  options: Named<RunEgglogOptions>,
): Promise<RunEgglogResult> {
  const written = new Map<string, string>();
  try {
    const result = await gather<RunResult>(session, egglogRun(program, options), written);
    const output = written.get("") ?? "";
    written.delete("");
    return { ...result, output, files: Object.fromEntries(written) };
  } catch (error) {
    if (error instanceof KnasterError && written.has("")) error.output = written.get("");
    throw error;
  }
}

export async function* runEgglogEvents(
  session: Session,
  program: EgglogProgram,
  options: Named<RunEgglogOptions>,
): AsyncGenerator<RunEvent<RunResult>, void> {
  yield* watch<RunResult>(session, egglogRun(program, options));
}

export async function saturate<Format extends IdFormat>(
  session: Session,
  options: Named<SaturateOptions<Format>>,
): Promise<SaturateResult<Format>> {
  return withTerms(await gather<SaturateResult<Format>>(session, saturation(options)));
}

export async function* saturateEvents<Format extends IdFormat>(
  session: Session,
  options: Named<SaturateOptions<Format>>,
): AsyncGenerator<RunEvent<SaturateResult<Format>>, void> {
  yield* watch<SaturateResult<Format>>(session, saturation(options), withTerms);
}
