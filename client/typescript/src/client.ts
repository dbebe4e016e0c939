import { type BatchProblem, saturateBatch, type SaturateBatchOptions, type SaturateBatchResult } from "./batches.js";
import type { ByteSource, IdFormat } from "./columns.js";
import {
  DataflowImage,
  type DataflowProblemInput,
  type ExplodeOptions,
  type ExplodeResult,
  type ExplodeRules,
} from "./dataflow.js";
import {
  dispatch,
  type DispatchBuffer,
  type DispatchOptions,
  type DispatchResult,
  type DispatchStep,
} from "./dispatch.js";
import { type ClassPairs, type CompactUnionsResult, EGraphImage } from "./egraphs.js";
import { UnavailableError } from "./errors.js";
import { extract, type ExtractOptions, type ExtractResult } from "./extraction.js";
import type { DownloadFactsResult, FactColumnInput, UploadFactsOptions } from "./facts.js";
import { Health } from "./generated/grpc/health/v1/health_pb.js";
import { DaemonService } from "./generated/knaster/v1/daemon_pb.js";
import { DataflowService } from "./generated/knaster/v1/dataflow_pb.js";
import { EGraphService } from "./generated/knaster/v1/egraph_pb.js";
import { GraphService } from "./generated/knaster/v1/graph_pb.js";
import { ImageService } from "./generated/knaster/v1/images_pb.js";
import { RegionService } from "./generated/knaster/v1/regions_pb.js";
import { GraphImage, type GraphInput } from "./graphs.js";
import { BufferImage, type Created, Image, type ImportOptions, type UploadOptions } from "./images.js";
import type { CallInfo, DaemonInfo, ImageInfo, ImageResult, WorkspaceInfo } from "./info.js";
import type {
  CallOptions,
  ChangeOptions,
  ConnectOptions,
  IdOptions,
  ListImagesOptions,
  ListOptions,
} from "./options.js";
import {
  compileProgram,
  type CompileProgramOptions,
  type CompileProgramResult,
  ProgramImage,
  type ProgramSource,
} from "./programs.js";
import {
  type ClusterRegionsResult,
  type MergeRegionsOptions,
  type MergeRegionsResult,
  RegionsImage,
  type RegionsInput,
  type RegionSource,
  type SortRegionsOptions,
  type SortRegionsResult,
} from "./regions.js";
import type { EGraphInput, InlineEGraph } from "./rows.js";
import type { Pattern } from "./rules.js";
import { runEgglog, runEgglogEvents, saturate, saturateEvents } from "./runs.js";
import type {
  EgglogProgram,
  RunEgglogOptions,
  RunEgglogResult,
  RunEvent,
  RunResult,
  SaturateOptions,
  SaturateResult,
} from "./saturation.js";
import { search, type SearchOptions, type SearchResult } from "./search.js";
import { checkNothingLeft } from "./wire/checks.js";
import { Connection } from "./wire/connection.js";
import { Session } from "./wire/session.js";
import { optionsFromEnvironment } from "./wire/settings.js";

/** Does not wait for the daemon, and reads none of the `KNASTER_` variables. */
export function connect(target: string | ConnectOptions = {}): Client {
  const { workspace, device, ...options }: ConnectOptions = typeof target === "string" ? { address: target } : target;
  return new Client(new Session(new Connection(options), workspace, device));
}

/** Connects as the `KNASTER_` variables say. `options` come before them, but cannot send their token elsewhere. */
export function connectFromEnvironment(
  options: Pick<ConnectOptions, "workspace" | "device" | "insecure" | "attempts"> = {},
): Client {
  const settings = optionsFromEnvironment();
  const { workspace = settings.workspace, device = settings.device, insecure, attempts, ...rest } = options;
  checkNothingLeft("a connection from the environment", rest);
  return connect({ ...settings, workspace, device, insecure, attempts });
}

/** The calls of one workspace. Any number may run at once, and an idle client does not keep the process alive. */
export class Client {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** A client for another workspace, on the same connection. */
  inWorkspace(workspace: string): Client {
    return new Client(new Session(this.#session.connection, workspace, this.#session.device));
  }

  /** A client whose calls run on `cpu`, `cuda` or `cuda:N`, on the same connection. Their images move there. */
  onDevice(device: string): Client {
    return new Client(new Session(this.#session.connection, this.#session.workspace, device));
  }

  /** Closes the connection, and cancels the calls of every client that shares it. */
  close(): void {
    this.#session.connection.close();
  }

  /** The standard gRPC health check. It resolves if the daemon is serving. */
  async checkHealth(options?: CallOptions): Promise<void> {
    const { status } = await this.#session.call<{ status: string }>(Health.method.check, { ...options });
    if (status === "serving") return;
    throw new UnavailableError(`knasterd at ${this.#session.connection.address} is not serving`);
  }

  getInfo(options?: CallOptions): Promise<DaemonInfo> {
    return this.#session.call(DaemonService.method.getInfo, { ...options });
  }

  /** Those that have images, in byte order of their names. */
  listWorkspaces(options: ListOptions = {}): AsyncGenerator<WorkspaceInfo, void> {
    return this.#session.list(DaemonService.method.listWorkspaces, "workspaces", options);
  }

  /** The calls in progress, oldest first, in every workspace that the token may read. */
  listCalls(options: ListOptions = {}): AsyncGenerator<CallInfo, void> {
    return this.#session.list(DaemonService.method.listCalls, "calls", options);
  }

  /** Stops a call of `listCalls`, whoever made it. One that has ended is a `NotFoundError`. */
  async cancelCall(id: string, options?: CallOptions): Promise<void> {
    await this.#session.call(DaemonService.method.cancelCall, { ...options, id });
  }

  /** In byte order of their names. */
  listImages(options: ListImagesOptions = {}): AsyncGenerator<ImageInfo, void> {
    return this.#session.list(ImageService.method.listImages, "images", options);
  }

  /** A handle for an image of any kind. Like the other handles, it costs no call. */
  image(name: string): Image {
    return new Image(this.#session, name);
  }

  buffer(name: string): BufferImage {
    return new BufferImage(this.#session, name);
  }

  egraph(name: string): EGraphImage {
    return new EGraphImage(this.#session, name);
  }

  graph(name: string): GraphImage {
    return new GraphImage(this.#session, name);
  }

  problem(name: string): DataflowImage {
    return new DataflowImage(this.#session, name);
  }

  regions(name: string): RegionsImage {
    return new RegionsImage(this.#session, name);
  }

  program(name: string): ProgramImage {
    return new ProgramImage(this.#session, name);
  }

  /** Takes what `export` gave. Like each upload, it replaces an image of its kind that has the name. */
  async importImage(name: string, data: ByteSource, options?: ImportOptions): Promise<Created<Image>> {
    return this.image(name).create(ImageService.method.importImage, { ...options, data });
  }

  async uploadBuffer(name: string, data: ByteSource, options?: UploadOptions): Promise<Created<BufferImage>> {
    return this.buffer(name).create(ImageService.method.uploadBuffer, { ...options, data });
  }

  /** Makes an empty e-graph. A name in use is an `AbortedError`, unless `replace` or `expectedVersion` is set. */
  async createEGraph(name: string, options: ChangeOptions = {}): Promise<Created<EGraphImage>> {
    const expectedVersion = options.expectedVersion ?? (options.replace === true ? undefined : 0);
    return this.egraph(name).create(EGraphService.method.uploadEGraph, { ...options, expectedVersion, egraph: {} });
  }

  /** Keeps the rows as they are, whether or not they are closed under congruence. */
  async uploadEGraph(name: string, egraph: EGraphInput, options?: ChangeOptions): Promise<Created<EGraphImage>> {
    return this.egraph(name).create(EGraphService.method.uploadEGraph, { ...options, egraph });
  }

  /** `EGraphImage.uploadFacts` on the e-graph of this name. */
  async uploadFacts(
    name: string,
    table: string,
    columns: readonly FactColumnInput[],
    options?: UploadFactsOptions,
  ): Promise<ImageResult> {
    return this.egraph(name).uploadFacts(table, columns, options);
  }

  /** `EGraphImage.downloadFacts` on the e-graph of this name. */
  async downloadFacts(name: string, table: string, options?: CallOptions): Promise<DownloadFactsResult> {
    return this.egraph(name).downloadFacts(table, options);
  }

  async uploadGraph(name: string, graph: GraphInput, options?: ChangeOptions): Promise<Created<GraphImage>> {
    return this.graph(name).create(GraphService.method.uploadGraph, { ...options, graph });
  }

  async uploadProblem(
    name: string,
    problem: DataflowProblemInput,
    options?: ChangeOptions,
  ): Promise<Created<DataflowImage>> {
    return this.problem(name).create(DataflowService.method.uploadProblem, { ...options, problem });
  }

  async uploadRegions(name: string, regions: RegionsInput, options?: ChangeOptions): Promise<Created<RegionsImage>> {
    return this.regions(name).create(RegionService.method.uploadRegions, { ...options, regions });
  }

  /** Runs egglog commands on an e-graph that lasts for this call alone. */
  runEgglog(program: EgglogProgram, options?: RunEgglogOptions): Promise<RunEgglogResult> {
    return runEgglog(this.#session, program, { ...options });
  }

  /** The same, with output and iterations as they come. Leaving the loop cancels the call. */
  runEgglogEvents(program: EgglogProgram, options?: RunEgglogOptions): AsyncGenerator<RunEvent<RunResult>, void> {
    return runEgglogEvents(this.#session, program, { ...options });
  }

  /** Applies rules to terms, in an e-graph that lasts for this call alone. */
  saturate<Format extends IdFormat = "names">(options: SaturateOptions<Format>): Promise<SaturateResult<Format>> {
    return saturate(this.#session, options);
  }

  /** The same, with iterations as they come. Leaving the loop cancels the call. */
  saturateEvents<Format extends IdFormat = "names">(
    options: SaturateOptions<Format>,
  ): AsyncGenerator<RunEvent<SaturateResult<Format>>, void> {
    return saturateEvents(this.#session, options);
  }

  /** Saturates and extracts many small problems under one set of rules, each in an e-graph of its own. */
  saturateBatch(problems: readonly BatchProblem[], options?: SaturateBatchOptions): Promise<SaturateBatchResult> {
    return saturateBatch(this.#session, problems, { ...options });
  }

  /** The matches of a pattern in an e-graph that comes with the call. */
  search(query: Pattern | string, options: SearchOptions & InlineEGraph): Promise<SearchResult> {
    return search(this.#session, query, options);
  }

  /** The cheapest terms of an e-graph that comes with the call. */
  extract<Format extends IdFormat = "names">(
    options: ExtractOptions<Format> & InlineEGraph,
  ): Promise<ExtractResult<Format>> {
    return extract(this.#session, options);
  }

  /** Turns any pairs of classes into canonical rewrites. */
  compactUnions<Format extends IdFormat = "ids">(
    pairs: ClassPairs,
    options?: IdOptions<Format>,
  ): Promise<CompactUnionsResult<Format>> {
    return this.#session.call(EGraphService.method.compactUnions, { ...options, pairs });
  }

  /** Builds the exploded supergraph of gen and kill rules. */
  explode(rules: ExplodeRules, options?: ExplodeOptions): Promise<ExplodeResult> {
    return this.#session.call(DataflowService.method.explode, { ...options, rules });
  }

  /** Stable, by pattern, start and end. */
  sortRegions(source: RegionSource, options?: SortRegionsOptions): Promise<SortRegionsResult> {
    return this.#session.call(RegionService.method.sortRegions, { ...options, source });
  }

  /** Finds the runs of spans that overlap or touch. The rows must be sorted. */
  clusterRegions(source: RegionSource, options?: CallOptions): Promise<ClusterRegionsResult> {
    return this.#session.call(RegionService.method.clusterRegions, { ...options, source });
  }

  /** Sorts, and gives one span for each cluster. */
  mergeRegions(source: RegionSource, options?: MergeRegionsOptions): Promise<MergeRegionsResult> {
    return this.#session.call(RegionService.method.mergeRegions, { ...options, source });
  }

  /** Checks a program and compiles it into the cache, as its first dispatch would. */
  compileProgram(program: ProgramSource, options?: CompileProgramOptions): Promise<CompileProgramResult> {
    return compileProgram(this.#session, program, options);
  }

  /** Runs programs in turn over named buffers. */
  dispatch<Name extends string>(
    steps: readonly DispatchStep[],
    buffers: Readonly<Record<Name, DispatchBuffer>>,
    options?: DispatchOptions,
  ): Promise<DispatchResult<Name>> {
    return dispatch(this.#session, steps, buffers, options);
  }
}
