// Each RPC through the public API. Fields that are not taken here go to the SDK, which refuses unknown ones.
import { status } from "@grpc/grpc-js";

import type * as knaster from "../src/index.js";

type NodeSet = knaster.NodeSet | { ids: knaster.Ids };
type ProgramSource = { definition: knaster.Program } | { image: string };
type ExtractionOptions = { opCosts?: { name?: string; number?: number; cost: number }[] };

/** The fields that become arguments. A request has those of its own call, and a few mean two things. */
export interface Request extends knaster.CallOptions, knaster.GraphEdit, Partial<knaster.RowKeys> {
  name: string;
  id: string;
  renew?: boolean;
  source: string & knaster.RegionSource;
  sources: knaster.Ids & knaster.EgglogProgram;
  retention: knaster.Retention;
  data: Uint8Array;
  egraph: knaster.EGraphInput;
  additions: knaster.EGraphInput;
  pairs: knaster.ClassPairs;
  rewrites: knaster.Rewrites;
  classes: knaster.Ids;
  files?: { name: string; text: string }[];
  extract?: ExtractionOptions;
  options?: ExtractionOptions;
  problems: knaster.BatchProblem[];
  pattern?: knaster.Pattern;
  text?: string;
  table: string;
  types?: string[];
  values?: unknown[][];
  graph: knaster.GraphInput;
  frontier: NodeSet;
  target: [number | string];
  rules: knaster.ExplodeRules & knaster.Rule[];
  problem: knaster.DataflowProblemInput;
  regions: knaster.RegionsInput;
  program: ProgramSource;
  steps: { program: ProgramSource }[];
  buffers: ({ name: string } & knaster.DispatchBuffer)[];
}

type Call = (client: knaster.Client, request: Request) => Promise<unknown>;

async function all<T>(entries: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const entry of entries) list.push(entry);
  return list;
}

function nodeSet(set: NodeSet = []): knaster.NodeSet {
  return "ids" in set ? set.ids : set;
}

function withNodeSet(result: knaster.NodeSetResult): object {
  return { ...result, nodes: { ids: result.nodes, bitset: result.bitset } };
}

function programSource(source: ProgramSource): knaster.ProgramSource {
  return "image" in source ? source.image : source.definition;
}

function extraction(options?: ExtractionOptions) {
  const costs = options?.opCosts?.map(({ name, number, cost }) => [name ?? number ?? "", cost] as const);
  return options && { ...options, opCosts: new Map(costs) };
}

function factColumns(types: string[] = [], values: unknown[][] = []): knaster.FactColumnInput[] {
  return types.map((name, i) => {
    const type = name.replace("VALUE_TYPE_", "").toLowerCase();
    const cells = type === "f64" ? values[i]?.map((cell) => (cell === "inf" ? Infinity : cell)) : values[i];
    return { type, values: cells } as knaster.FactColumnInput;
  });
}

/** A run on the named image, or on an e-graph for the one call. */
async function run(
  client: knaster.Client,
  { name, withProgress, ...options }: { name?: string; withProgress?: boolean },
  call: (target: Pick<knaster.Client, "runEgglog" | "saturate">, options: object) => Promise<object>,
): Promise<object> {
  const iterations: knaster.IterationReport[] = [];
  const onIteration = withProgress ? (report: knaster.IterationReport) => iterations.push(report) : undefined;
  return { ...(await call(name ? client.egraph(name) : client, { ...options, onIteration })), iterations };
}

function egraphOf(client: knaster.Client, name?: string): Pick<knaster.Client, "saturateBatch" | "search" | "extract"> {
  return name ? client.egraph(name) : client;
}

export const CALLS: Partial<Record<string, Call>> = {
  Check: (client, request) => client.checkHealth(request),
  GetInfo: (client, request) => client.getInfo(request),
  ListWorkspaces: async (client, request) => ({ workspaces: await all(client.listWorkspaces(request)) }),
  ListCalls: async (client, request) => ({ calls: await all(client.listCalls(request)) }),
  CancelCall: (client, { id, ...rest }) => client.cancelCall(id, rest),

  GetImage: async (client, { name, renew, ...rest }) => ({
    image: await client.image(name)[renew ? "renew" : "describe"](rest),
  }),
  ListImages: async (client, request) => ({ images: await all(client.listImages(request)) }),
  ForkImage: (client, { source, name, ...rest }) => client.image(source).fork(name, rest),
  DeleteImage: (client, { name, ...rest }) => client.image(name).delete(rest),
  SetRetention: (client, { name, retention, ...rest }) => client.image(name).setRetention(retention, rest),
  ExportImage: (client, { name, ...rest }) => client.image(name).export(rest),
  ImportImage: (client, { name, data, ...rest }) => client.importImage(name, data, rest),
  UploadBuffer: (client, { name, data, ...rest }) => client.uploadBuffer(name, data, rest),
  DownloadBuffer: (client, { name, ...rest }) => client.buffer(name).download(rest),

  UploadEGraph: (client, { name, egraph, ...rest }) => client.uploadEGraph(name, egraph, rest),
  DownloadEGraph: (client, { name, ...rest }) => client.egraph(name).download(rest),
  AddRows: (client, { name, additions, ...rest }) => client.egraph(name).addRows(additions, rest),
  Canonicalize: (client, { name, ...rest }) => client.egraph(name).canonicalize(rest),
  FindEquivalences: (client, { name, ...rest }) => client.egraph(name).findEquivalences(rest),
  CompactUnions: (client, { pairs, ...rest }) => client.compactUnions(pairs, rest),
  ApplyRewrites: (client, { name, rewrites, ...rest }) => client.egraph(name).applyRewrites(rewrites, rest),
  FindRepresentatives: (client, { name, classes, ...rest }) => client.egraph(name).findRepresentatives(classes, rest),
  TestEquality: (client, { name, pairs, ...rest }) => client.egraph(name).testEquality(pairs, rest),
  LookUpRows: (client, { name, op, childrenLen, children, ...rest }) =>
    client.egraph(name).lookUpRows({ op: op ?? [], childrenLen, children }, rest),
  ListClasses: (client, { name, classes, ...rest }) => client.egraph(name).listClasses(classes, rest),

  RunEgglog: (client, { sources, files = [], ...rest }) => {
    const inputs = Object.fromEntries(files.map(({ name, text }) => [name, text]));
    return run(client, rest, (target, options) => target.runEgglog(sources, { ...options, files: inputs }));
  },
  Saturate: (client, { extract, ...rest }) =>
    run(client, rest, (target, options) =>
      target.saturate({ format: "ids", ...options, extract: extraction(extract) }),
    ),
  SaturateBatch: async (client, { name, problems, extract, ...rest }) => {
    const batch = await egraphOf(client, name).saturateBatch(problems, { ...rest, extract: extraction(extract) });
    const results = batch.results.map(({ error, ...result }) =>
      error ? { errorCode: status[error.code], errorMessage: error.message } : result,
    );
    return { ...batch, results };
  },
  Search: async (client, { name, pattern, text, ...rest }) => {
    const result = await egraphOf(client, name).search(pattern ?? text ?? "", rest);
    return { ...result, matches: result.rows.length, ...("asText" in rest && { texts: result.rows.flat() }) };
  },
  UploadFacts: (client, { name, table, types, values, ...rest }) =>
    client.egraph(name).uploadFacts(table, factColumns(types, values), rest),
  DownloadFacts: async (client, { name, table, ...rest }) => {
    const { columns, ...result } = await client.egraph(name).downloadFacts(table, rest);
    return {
      ...result,
      columns: columns.map(({ type, sort }) => ({ type, sort })),
      values: columns.map(({ values }) => values),
    };
  },
  Extract: (client, { name, options, ...rest }) =>
    egraphOf(client, name).extract({ format: "ids", ...rest, ...extraction(options) }),

  UploadGraph: (client, { name, graph, ...rest }) => client.uploadGraph(name, graph, rest),
  DownloadGraph: (client, { name, ...rest }) => client.graph(name).download(rest),
  Step: (client, { name, frontier, ...rest }) => client.graph(name).step(nodeSet(frontier), rest).then(withNodeSet),
  Reach: (client, { name, sources, ...rest }) => client.graph(name).reach(nodeSet(sources), rest).then(withNodeSet),
  FindPath: (client, { name, sources, target, ...rest }) =>
    client.graph(name).findPath(nodeSet(sources), target[0], rest),
  BatchReach: (client, { name, sources, ...rest }) => client.graph(name).batchReach(sources, rest),
  EditGraph: (client, { name, remove, ignoreMissing, add, newNodeNames, newNodeCount, ...rest }) =>
    client.graph(name).edit({ remove, ignoreMissing, add, newNodeNames, newNodeCount }, rest),

  Explode: (client, { rules, ...rest }) => client.explode(rules, rest),
  UploadProblem: (client, { name, problem, ...rest }) => client.uploadProblem(name, problem, rest),
  DownloadProblem: (client, { name, ...rest }) => client.problem(name).download(rest),
  Solve: (client, { name, ...rest }) => client.problem(name).solve(rest),

  UploadRegions: (client, { name, regions, ...rest }) => client.uploadRegions(name, regions, rest),
  DownloadRegions: (client, { name, ...rest }) => client.regions(name).download(rest),
  SortRegions: (client, { source, ...rest }) => client.sortRegions(source, rest),
  ClusterRegions: (client, { source, ...rest }) => client.clusterRegions(source, rest),
  MergeRegions: (client, { source, ...rest }) => client.mergeRegions(source, rest),

  CompileProgram: (client, { program, ...rest }) => client.compileProgram(programSource(program), rest),
  DownloadProgram: (client, { name, ...rest }) => client.program(name).download(rest),
  Dispatch: (client, { steps, buffers, ...rest }) =>
    client.dispatch(
      steps.map((step) => ({ ...step, program: programSource(step.program) })),
      Object.fromEntries(buffers.map(({ name, ...buffer }) => [name, buffer])),
      rest,
    ),
};
