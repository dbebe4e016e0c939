import type { DescMethod, Message } from "@bufbuild/protobuf";

import { type DownloadBufferResponse, ImageService } from "./generated/knaster/v1/images_pb.js";
import type { ImageInfo, ImageResult, Result } from "./info.js";
import type { CallOptions, ChangeOptions, Retention } from "./options.js";
import { refusal } from "./wire/checks.js";
import type { Session } from "./wire/session.js";

/** A handle, with the `image` and the `statistics` of the call that made it. */
export type Created<Handle extends Image> = Handle & ImageResult;

export interface UploadOptions extends ChangeOptions {
  /** The size of a stream, if it is known. The daemon can then allocate once, or refuse at once. */
  sizeBytes?: number;
}

export interface ImportOptions extends UploadOptions {
  /** The image gets the version that it had, unless the name has had that version or a later one. */
  keepVersion?: boolean;
}

export interface BytesResult extends ImageResult {
  /** It fills its `buffer`, so `new Float32Array(data.buffer)` and the like are safe. */
  data: Uint8Array<ArrayBuffer>;
}

/** A name in a client's workspace. The image need not exist, and outlives the handle. */
export class Image {
  readonly name: string;
  readonly #session: Session;

  /** @internal */
  constructor(session: Session, name: string) {
    // A run without a name would succeed, and keep nothing.
    if (typeof name !== "string" || name === "") throw refusal("an image's name", name, "a string that is not empty");
    this.name = name;
    this.#session = session;
  }

  async describe(options?: CallOptions): Promise<ImageInfo> {
    return (await this.call<{ image: ImageInfo }>(ImageService.method.getImage, { ...options })).image;
  }

  /** Describes the image, and counts as a use, which puts off its expiry. */
  async renew(options?: CallOptions): Promise<ImageInfo> {
    return (await this.call<{ image: ImageInfo }>(ImageService.method.getImage, { ...options, renew: true })).image;
  }

  /** Copies the image on its device. It replaces another only with `replace`, or with that one's `expectedVersion`. */
  async fork(name: string, options?: ChangeOptions): Promise<Created<this>> {
    const copy = new (this.constructor as new (session: Session, name: string) => this)(this.#session, name);
    return copy.create(ImageService.method.forkImage, { ...options, source: this.name });
  }

  /** Like any change, it raises the version. */
  setRetention(retention: Retention, options?: Omit<ChangeOptions, "retention" | "replace">): Promise<ImageResult> {
    return this.call(ImageService.method.setRetention, { ...options, retention });
  }

  delete(options?: Omit<ChangeOptions, "retention" | "replace">): Promise<Result> {
    return this.call(ImageService.method.deleteImage, { ...options });
  }

  /** The whole image in the stored format, which `importImage` takes on any daemon. */
  export(options?: CallOptions): Promise<BytesResult> {
    return this.call(ImageService.method.exportImage, { ...options });
  }

  /** The same piece by piece. Leaving the loop cancels the call. */
  exportPieces(options?: CallOptions): AsyncGenerator<Uint8Array<ArrayBuffer>, ImageResult> {
    return this.pieces(ImageService.method.exportImage, options);
  }

  /** @internal */
  async create(method: DescMethod, fields: object): Promise<Created<this>> {
    const { image, statistics } = await this.call<ImageResult>(method, fields);
    Object.assign(this, { image, statistics });
    return this as Created<this>;
  }

  /** @internal */
  protected get session(): Session {
    return this.#session;
  }

  /** @internal */
  protected call<Reply>(method: DescMethod, fields: object): Promise<Reply> {
    return this.#session.call(method, { ...fields, name: this.name });
  }

  /** @internal */
  protected pieces(method: DescMethod, options?: CallOptions): AsyncGenerator<Uint8Array<ArrayBuffer>, ImageResult> {
    const take = (part: Message) => {
      const { data } = part as DownloadBufferResponse;
      // The copy is aligned, as a view into the part would not be.
      return data.length > 0 ? [new Uint8Array(data)] : [];
    };
    return this.#session.stream({ method, fields: { ...options, name: this.name } }, { field: "data", take });
  }
}

/** Plain bytes. The call that reads them decides what they mean. */
export class BufferImage extends Image {
  download(options?: CallOptions): Promise<BytesResult> {
    return this.call(ImageService.method.downloadBuffer, { ...options });
  }

  /** The same piece by piece, each aligned for any type. Leaving the loop cancels the call. */
  downloadPieces(options?: CallOptions): AsyncGenerator<Uint8Array<ArrayBuffer>, ImageResult> {
    return this.pieces(ImageService.method.downloadBuffer, options);
  }
}
