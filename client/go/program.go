package knaster

import (
	"context"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
	"knaster.example/knaster.git/client/go/program"
)

// A Program is a handle for a resident program, which [CompileOptions.Keep] makes.
type Program struct{ Image }

// Program gives a handle for a program.
func (c *Client) Program(name string) *Program { return &Program{Image{c, name}} }

// Fork copies the program.
func (p *Program) Fork(ctx context.Context, name string, options *ForkOptions) (*Program, *Result, error) {
	return fork(ctx, &p.Image, name, options, p.client.Program)
}

// CompileOptions are for [Client.CompileProgram] and [Program.Compile].
type CompileOptions struct {
	// Keep stores the program as an image, so that later calls need only its name.
	Keep *Keep
	// Either back end answers these two.
	WithCUDASource, WithPTX bool
}

// CompileResult is what a compilation gives.
type CompileResult struct {
	// Digest is the cache key in hexadecimal.
	Digest          string
	CUDASource, PTX string
	Kept            *ImageInfo
	Statistics      Statistics
}

// CompileProgram checks a program and compiles it into the cache. [Client.Dispatch] does so too for a new one.
func (c *Client) CompileProgram(
	ctx context.Context, definition *program.Definition, options *CompileOptions,
) (*CompileResult, error) {
	source := wire.Fields{"program.definition": definition}
	return call[CompileResult](ctx, c, &pb.CompileProgramRequest{}, options, source)
}

// Compile is [Client.CompileProgram] of this image.
func (p *Program) Compile(ctx context.Context, options *CompileOptions) (*CompileResult, error) {
	source := wire.Fields{"program.image": &p.name}
	return call[CompileResult](ctx, p.client, &pb.CompileProgramRequest{}, options, source)
}

// DownloadProgramResult is what [Program.Download] gives.
type DownloadProgramResult struct {
	Result
	Definition program.Definition `wire:"program"`
}

// Download gives the program as it was sent.
func (p *Program) Download(ctx context.Context) (*DownloadProgramResult, error) {
	return callOn[DownloadProgramResult](ctx, &p.Image, &pb.DownloadProgramRequest{})
}
