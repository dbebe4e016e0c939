/** The name of a gRPC status code. */
export type ErrorCode =
  | "CANCELLED"
  | "UNKNOWN"
  | "INVALID_ARGUMENT"
  | "DEADLINE_EXCEEDED"
  | "NOT_FOUND"
  | "ALREADY_EXISTS"
  | "PERMISSION_DENIED"
  | "RESOURCE_EXHAUSTED"
  | "FAILED_PRECONDITION"
  | "ABORTED"
  | "OUT_OF_RANGE"
  | "UNIMPLEMENTED"
  | "INTERNAL"
  | "UNAVAILABLE"
  | "DATA_LOSS"
  | "UNAUTHENTICATED";

export interface ErrorDetails {
  cause?: unknown;
  requestId?: string;
  retryAfterMs?: number;
}

/** What every error of this package extends. */
export abstract class KnasterError extends Error {
  abstract readonly code: ErrorCode;
  /** The call's `request_id` in the daemon's log, if the daemon answered. */
  declare readonly requestId?: string;
  /** How long to wait. Only after a refusal for overload. */
  declare readonly retryAfterMs?: number;
  /** What the program had printed when `runEgglog` failed. */
  declare output?: string;

  constructor(message: string, { cause, requestId, retryAfterMs }: ErrorDetails = {}) {
    super(message, cause === undefined ? {} : { cause });
    if (requestId !== undefined) this.requestId = requestId;
    if (retryAfterMs !== undefined) this.retryAfterMs = retryAfterMs;
  }

  override get name(): string {
    return this.constructor.name;
  }
}

/** The signal was aborted, or the client closed. */
export class CancelledError extends KnasterError {
  readonly code = "CANCELLED";
}

export class UnknownError extends KnasterError {
  readonly code = "UNKNOWN";
}

/** Bad input, whether the daemon or this package refused it. */
export class InvalidArgumentError extends KnasterError {
  readonly code = "INVALID_ARGUMENT";
}

/** `timeoutMs` has passed, or the signal was that of `AbortSignal.timeout`. */
export class DeadlineExceededError extends KnasterError {
  readonly code = "DEADLINE_EXCEEDED";
}

/** An unknown image, class, node, fact or op. */
export class NotFoundError extends KnasterError {
  readonly code = "NOT_FOUND";
}

/** A fork onto a name in use, or a retry of a change whose reply is gone. */
export class AlreadyExistsError extends KnasterError {
  readonly code = "ALREADY_EXISTS";
}

/** The token has no right to this workspace, or to write. */
export class PermissionDeniedError extends KnasterError {
  readonly code = "PERMISSION_DENIED";
}

/** Memory, a quota or another limit, or with `retryAfterMs` overload. */
export class ResourceExhaustedError extends KnasterError {
  readonly code = "RESOURCE_EXHAUSTED";
}

/** The image is of another kind, the daemon lacks something, or an egglog command failed. */
export class FailedPreconditionError extends KnasterError {
  readonly code = "FAILED_PRECONDITION";
}

/** The image is not at `expectedVersion`. An aborted signal gives a `CancelledError`. */
export class AbortedError extends KnasterError {
  readonly code = "ABORTED";
}

export class OutOfRangeError extends KnasterError {
  readonly code = "OUT_OF_RANGE";
}

/** A part of egglog that is refused, or a call that this daemon lacks. */
export class UnimplementedError extends KnasterError {
  readonly code = "UNIMPLEMENTED";
}

export class InternalError extends KnasterError {
  readonly code = "INTERNAL";
}

/** The daemon cannot be reached. */
export class UnavailableError extends KnasterError {
  readonly code = "UNAVAILABLE";
}

/** The image's file is damaged, or the reply was cut off. */
export class DataLossError extends KnasterError {
  readonly code = "DATA_LOSS";
}

/** There is no token, or the daemon does not know it. */
export class UnauthenticatedError extends KnasterError {
  readonly code = "UNAUTHENTICATED";
}
