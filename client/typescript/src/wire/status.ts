// gRPC's statuses as errors.
import { status, type StatusObject } from "@grpc/grpc-js";

import * as errors from "../errors.js";

/** How much sooner than ours the daemon's clock may reach a call's deadline. */
const DEADLINE_SKEW_MS = 100;

const ERROR_CLASSES: Partial<Record<number, new (text: string, details: errors.ErrorDetails) => errors.KnasterError>> =
  {
    [status.CANCELLED]: errors.CancelledError,
    [status.INVALID_ARGUMENT]: errors.InvalidArgumentError,
    [status.DEADLINE_EXCEEDED]: errors.DeadlineExceededError,
    [status.NOT_FOUND]: errors.NotFoundError,
    [status.ALREADY_EXISTS]: errors.AlreadyExistsError,
    [status.PERMISSION_DENIED]: errors.PermissionDeniedError,
    [status.RESOURCE_EXHAUSTED]: errors.ResourceExhaustedError,
    [status.FAILED_PRECONDITION]: errors.FailedPreconditionError,
    [status.ABORTED]: errors.AbortedError,
    [status.OUT_OF_RANGE]: errors.OutOfRangeError,
    [status.UNIMPLEMENTED]: errors.UnimplementedError,
    [status.INTERNAL]: errors.InternalError,
    [status.UNAVAILABLE]: errors.UnavailableError,
    [status.DATA_LOSS]: errors.DataLossError,
    [status.UNAUTHENTICATED]: errors.UnauthenticatedError,
  };

export function errorOfCode(code: number, message: string, details: errors.ErrorDetails = {}): errors.KnasterError {
  return new (ERROR_CLASSES[code] ?? errors.UnknownError)(message, details);
}

export function errorOf({ code, details, metadata }: StatusObject, address: string, deadline: number): Error {
  const trailer = (name: string) => metadata.get(name)[0]?.toString();
  const requestId = trailer("x-request-id");
  // The daemon resets a stream at its deadline, which may be seen before our own timer fires.
  if (code === status.CANCELLED && Date.now() + DEADLINE_SKEW_MS >= deadline) {
    return new errors.DeadlineExceededError("the deadline has passed", { requestId });
  }
  const pushback = trailer("grpc-retry-pushback-ms") ?? "";
  const retryAfterMs = code === status.RESOURCE_EXHAUSTED && /^\d{1,9}$/.test(pushback) ? Number(pushback) : undefined;
  const message = code === status.UNAVAILABLE ? `knasterd at ${address} is unavailable: ${details}` : details;
  return errorOfCode(code, message, { requestId, retryAfterMs });
}

export function errorOfAbort({ reason }: { reason: unknown }): Error {
  return reason instanceof Error && reason.name === "TimeoutError"
    ? new errors.DeadlineExceededError("the signal timed out", { cause: reason })
    : new errors.CancelledError("the call was cancelled", { cause: reason });
}
