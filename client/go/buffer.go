package knaster

import (
	"context"
	"io"
	"iter"
	"reflect"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Buffer is a handle for resident bytes. The call that reads them decides what they mean.
type Buffer struct{ Image }

// Buffer gives a handle for a buffer.
func (c *Client) Buffer(name string) *Buffer { return &Buffer{Image{c, name}} }

// UploadBuffer makes a buffer. [Bytes] gives the bytes of other slices.
func (c *Client) UploadBuffer(
	ctx context.Context, name string, data []byte, options *UploadOptions,
) (*Buffer, *Result, error) {
	return create(ctx, c, c.Buffer, name, &pb.UploadBufferRequest{Data: data}, options)
}

// UploadBufferFrom makes a buffer of all that a reader has. If that is an [io.Seeker] too, the daemon learns the size
// first. The call is not tried again once it has read more than 32 MiB. The end of the context does not
// interrupt a Read that blocks: close the reader for that.
func (c *Client) UploadBufferFrom(
	ctx context.Context, name string, r io.Reader, options *UploadOptions,
) (*Buffer, *Result, error) {
	return createFrom(ctx, c, c.Buffer, name, &pb.UploadBufferRequest{}, r, options)
}

// Fork copies the buffer on the device.
func (b *Buffer) Fork(ctx context.Context, name string, options *ForkOptions) (*Buffer, *Result, error) {
	return fork(ctx, &b.Image, name, options, b.client.Buffer)
}

// Download gives the contents. [Values] reads them as another slice.
func (b *Buffer) Download(ctx context.Context) (*BytesResult, error) {
	return callOn[BytesResult](ctx, &b.Image, &pb.DownloadBufferRequest{})
}

// DownloadTo writes the contents as they come. After an error, what it wrote is incomplete.
func (b *Buffer) DownloadTo(ctx context.Context, w io.Writer) (*Result, error) {
	return b.downloadPieces(ctx, &pb.DownloadBufferRequest{}, writeTo(w))
}

// DownloadPieces gives the contents as they come, in pieces that the caller may keep.
func (b *Buffer) DownloadPieces(ctx context.Context) iter.Seq2[[]byte, error] {
	return b.pieces(ctx, &pb.DownloadBufferRequest{})
}

// An Element is a type of fixed size that a buffer may hold.
type Element interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Bytes gives values as a buffer holds them: little-endian and back to back. The two may share memory.
func Bytes[T Element](values []T) []byte { return wire.ColumnBytes(reflect.ValueOf(values)) }

// Values undoes [Bytes]. The two may share memory.
func Values[T Element](data []byte) ([]T, error) {
	values, err := wire.ColumnFrom(data, reflect.TypeFor[[]T]())
	if err != nil {
		return nil, invalidf("%v", err)
	}
	return values.Interface().([]T), nil
}
