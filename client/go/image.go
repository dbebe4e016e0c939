package knaster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// An Image is a handle for an image of any kind: a client and a name. The handles of the kinds embed it. Making one
// costs no call, and dropping one deletes nothing.
type Image struct {
	client *Client
	name   string
}

// Image gives a handle for an image of any kind.
func (c *Client) Image(name string) *Image { return &Image{c, name} }

// Name gives the image's name.
func (i *Image) Name() string { return i.name }

// Client gives the client that the handle calls through.
func (i *Image) Client() *Client { return i.client }

// Info describes the image as it is now.
func (i *Image) Info(ctx context.Context) (*ImageInfo, error) {
	return i.describe(ctx, &pb.GetImageRequest{})
}

// Renew is [Image.Info] that counts as a use, which puts off the image's expiry.
func (i *Image) Renew(ctx context.Context) (*ImageInfo, error) {
	return i.describe(ctx, &pb.GetImageRequest{Renew: true})
}

func (i *Image) describe(ctx context.Context, request *pb.GetImageRequest) (*ImageInfo, error) {
	reply, err := callOn[struct{ Image ImageInfo }](ctx, i, request)
	if err != nil {
		return nil, err
	}
	return &reply.Image, nil
}

// ForkOptions are for the Fork of every handle.
type ForkOptions struct {
	// Change is of the copy. A fork replaces an image only when this has Replace, or expects its version.
	Change Change
}

// Fork copies the image on the device.
func (i *Image) Fork(ctx context.Context, name string, options *ForkOptions) (*Image, *Result, error) {
	return fork(ctx, i, name, options, i.client.Image)
}

// DeleteOptions are for [Image.Delete].
type DeleteOptions struct {
	Change Change
}

// DeleteResult is what [Image.Delete] gives.
type DeleteResult struct {
	Statistics Statistics
}

// Delete deletes the image. It is not tried again after [ErrUnavailable].
func (i *Image) Delete(ctx context.Context, options *DeleteOptions) (*DeleteResult, error) {
	return callOn[DeleteResult](ctx, i, &pb.DeleteImageRequest{}, options)
}

// RetentionOptions are for [Image.SetRetention]. They are as in [Change].
type RetentionOptions struct {
	ExpectedVersion *uint64 `wire:"change.expected_version"`
	RequestID       string  `wire:"change.request_id"`
}

// SetRetention changes only how the image is kept. Like any change, it raises the version.
func (i *Image) SetRetention(ctx context.Context, retention Retention, options *RetentionOptions) (*Result, error) {
	return callOn[Result](ctx, i, &pb.SetRetentionRequest{}, options, wire.Fields{"change.retention": retention})
}

// BytesResult has the contents of a buffer, or an export.
type BytesResult struct {
	Result
	Data []byte
}

// Export gives the whole image in the stored format, for [Client.Import].
func (i *Image) Export(ctx context.Context) (*BytesResult, error) {
	return callOn[BytesResult](ctx, i, &pb.ExportImageRequest{})
}

// ExportTo writes the export as it comes. After an error, what it wrote is incomplete.
func (i *Image) ExportTo(ctx context.Context, w io.Writer) (*Result, error) {
	return i.downloadPieces(ctx, &pb.ExportImageRequest{}, writeTo(w))
}

// ExportPieces gives the export as it comes, in pieces that the caller may keep.
func (i *Image) ExportPieces(ctx context.Context) iter.Seq2[[]byte, error] {
	return i.pieces(ctx, &pb.ExportImageRequest{})
}

// ImportOptions are for [Client.Import] and [Client.ImportFrom].
type ImportOptions struct {
	Change Change
	// KeepVersion gives the image the version that it had, unless the name has had that version or a later one.
	KeepVersion bool
}

// Import makes an image of an export, or of a file of a daemon's data directory. It replaces as an upload does.
func (c *Client) Import(
	ctx context.Context, name string, data []byte, options *ImportOptions,
) (*Image, *Result, error) {
	return create(ctx, c, c.Image, name, &pb.ImportImageRequest{Data: data}, options)
}

// ImportFrom is [Client.Import] of all that a reader has, which it reads as [Client.UploadBufferFrom] does.
func (c *Client) ImportFrom(
	ctx context.Context, name string, r io.Reader, options *ImportOptions,
) (*Image, *Result, error) {
	return createFrom(ctx, c, c.Image, name, &pb.ImportImageRequest{}, r, options)
}

func (i *Image) newExchange(request proto.Message, arguments ...any) *exchange {
	return i.client.newExchange(request, append(arguments, wire.Fields{"name": i.name})...)
}

func callOn[R any](ctx context.Context, image *Image, request proto.Message, arguments ...any) (*R, error) {
	return decode[R](image.newExchange(request, arguments...).run(ctx))
}

// create makes a call that leaves an image behind, and gives a handle for it.
func create[Handle any](
	ctx context.Context, client *Client, handle func(string) *Handle, name string, request proto.Message,
	arguments ...any,
) (*Handle, *Result, error) {
	result, err := callOn[Result](ctx, client.Image(name), request, arguments...)
	if err != nil {
		return nil, nil, err
	}
	return handle(name), result, nil
}

func createFrom[Handle any](
	ctx context.Context, client *Client, handle func(string) *Handle, name string, request proto.Message, r io.Reader,
	options any,
) (_ *Handle, _ *Result, err error) {
	x := client.Image(name).newExchange(request, options)
	if x.source, err = newSource(r); err != nil {
		return nil, nil, err
	}
	result, err := decode[Result](x.run(ctx))
	if err != nil {
		return nil, nil, err
	}
	return handle(name), result, nil
}

func fork[Handle any](
	ctx context.Context, source *Image, name string, options *ForkOptions, handle func(string) *Handle,
) (*Handle, *Result, error) {
	return create(ctx, source.client, handle, name, &pb.ForkImageRequest{}, options, wire.Fields{"source": source.name})
}

func (i *Image) downloadPieces(ctx context.Context, request proto.Message, take func([]byte) error) (*Result, error) {
	x := i.newExchange(request)
	x.onPart = func(part proto.Message) error {
		piece := wire.TakeData(part)
		if len(piece) == 0 {
			return nil
		}
		x.handedOver = true
		return take(piece)
	}
	return decode[Result](x.run(ctx))
}

func (i *Image) pieces(ctx context.Context, blank proto.Message) iter.Seq2[[]byte, error] {
	return iterate(func(emit func([]byte) error) error {
		_, err := i.downloadPieces(ctx, proto.Clone(blank), emit)
		return err
	})
}

func writeTo(w io.Writer) func([]byte) error {
	return func(piece []byte) error {
		if _, err := w.Write(piece); err != nil {
			return fmt.Errorf("knaster: writing the download: %w", err)
		}
		return nil
	}
}

// nameFor gives the name for a request of the client's, or an error. Only the name travels, so a handle from elsewhere
// would silently stand for another image.
func (i *Image) nameFor(client *Client) any {
	if i.client == nil {
		return errors.New("the handle comes from no client")
	}
	if i.client.address != client.address || i.client.Workspace() != client.Workspace() {
		return fmt.Errorf("the handle of %q is for workspace %s at %s, but the call is for %s at %s",
			i.name, i.client.Workspace(), i.client.address, client.Workspace(), client.address)
	}
	return i.name
}
