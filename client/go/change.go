package knaster

import "time"

// Change sets conditions on a change to an image, which is made whole or not at all.
type Change struct {
	// ExpectedVersion fails the call with [ErrAborted] unless the image is at it. 0 means that it must not exist.
	ExpectedVersion *uint64
	// RequestID has the change applied once, however often it is sent. Without it, the SDK makes one up for its own
	// retries. It has at most 128 bytes.
	RequestID string
	// Retention applies from this change on.
	Retention Retention
	// Replace lets a new image take the place of one of another kind, and a fork that of any image.
	Replace bool
}

// Retention says how an image is kept. What is nil stays as it was through an edit. A new image is durable if the
// daemon has a data directory, is not pinned, and never expires. A replacement is kept like one, but stays pinned.
type Retention struct {
	// Durable puts each change on the daemon's disk before it is acknowledged.
	Durable *bool
	// Pinned keeps the image on its device.
	Pinned *bool
	// Expiry deletes the image once it has been unused for this long, rounded up to seconds. 0 means never.
	Expiry *time.Duration `wire:"expiry_seconds"`
}

// Keep makes a result resident as an image. One of the same kind that has the name is replaced.
type Keep struct {
	Name   string
	Change Change
}

// UploadOptions are for the uploads of all kinds, which replace an image of the same name and kind.
type UploadOptions struct {
	Change Change
}
