package knaster_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/proto"

	knaster "knaster.example/knaster.git/client/go"
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

type brokenPipe struct{}

func (brokenPipe) Read([]byte) (int, error)  { return 0, io.ErrClosedPipe }
func (brokenPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestBufferComesBackAtEverySizeAroundAPart(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	for _, size := range []int{0, 1, mib - 1, mib, mib + 1, 2 * mib, 5*mib + 3} {
		data := randomBytes(size)
		for _, buffer := range []*knaster.Buffer{
			made(client.UploadBuffer(ctx, "slice", data, nil))(t),
			made(client.UploadBufferFrom(ctx, "seeker", bytes.NewReader(data), nil))(t),
			made(client.UploadBufferFrom(ctx, "dribble", iotest.HalfReader(bytes.NewReader(data)), nil))(t),
			made(client.UploadBufferFrom(ctx, "early end", iotest.DataErrReader(bytes.NewReader(data)), nil))(t),
		} {
			var written bytes.Buffer
			equal(t, must(buffer.DownloadTo(ctx, &written))(t).Image.Buffer.LengthBytes, uint64(size))
			pieces := must(collect(buffer.DownloadPieces(ctx)))(t)
			whole := must(buffer.Download(ctx))(t).Data
			for _, got := range [][]byte{whole, written.Bytes(), slices.Concat(pieces...)} {
				if !bytes.Equal(got, data) {
					t.Fatalf("%d bytes from %q came back as %d other bytes", size, buffer.Name(), len(got))
				}
			}
		}
	}
}

func TestFileIsSentFromWhereItStands(t *testing.T) {
	client, watcher := tappedClient(t)
	file := must(os.Open(writeFile(t, "header, body")))(t)
	defer file.Close()
	must(file.Seek(8, io.SeekStart))(t)
	buffer := made(client.UploadBufferFrom(t.Context(), "b", file, nil))(t)
	equal(t, watcher.sent[0].(*pb.UploadBufferRequest).Framing.ColumnBytes, map[string]uint64{"data": 4})
	equal(t, string(must(buffer.Download(t.Context()))(t).Data), "body")
}

func TestExportIsPipedIntoAnImport(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	data := randomBytes(3 * mib)
	buffer := made(client.UploadBuffer(ctx, "b", data, nil))(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer reader.Close()
	exported := make(chan error, 1)
	go func() { exported <- errors.Join(errorOf(buffer.ExportTo(ctx, writer)), writer.Close()) }()
	made(client.ImportFrom(ctx, "copy", reader, nil))(t)
	check(t, <-exported)
	equal(t, must(client.Buffer("copy").Download(ctx))(t).Data, data)
	equal(t, slices.Concat(must(collect(buffer.ExportPieces(ctx)))(t)...), must(buffer.Export(ctx))(t).Data)
}

func TestFailedReaderOrWriterChangesNothing(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	buffer := made(client.UploadBuffer(ctx, "b", []byte("old"), nil))(t)
	cutOff := io.MultiReader(bytes.NewReader(randomBytes(mib+5)), iotest.ErrReader(io.ErrUnexpectedEOF))
	equal(t, errors.Is(errorOf(client.UploadBufferFrom(ctx, "b", cutOff, nil)), io.ErrUnexpectedEOF), true)
	equal(t, errors.Is(errorOf(buffer.DownloadTo(ctx, brokenPipe{})), io.ErrClosedPipe), true)
	equal(t, string(must(buffer.Download(ctx))(t).Data), "old")
}

func TestByteProgressRisesToItsTotals(t *testing.T) {
	var reports []knaster.ByteProgress
	ctx := knaster.WithByteProgress(t.Context(), func(p knaster.ByteProgress) { reports = append(reports, p) })
	verify := func(counts func(knaster.ByteProgress) (done, total uint64)) {
		t.Helper()
		var last, total uint64
		for _, report := range reports {
			var done uint64
			done, total = counts(report)
			if done < last || done > last+2*mib || done > total || done > 0 && total < 5*mib {
				t.Fatalf("the reports are %v", reports)
			}
			last = done
		}
		equal(t, last == total && last >= 5*mib, true)
		reports = nil
	}
	buffer := made(newClient(t).UploadBuffer(ctx, "b", randomBytes(5*mib), nil))(t)
	verify(func(p knaster.ByteProgress) (uint64, uint64) { return p.Sent, p.SendTotal })
	must(buffer.Download(ctx))(t)
	verify(func(p knaster.ByteProgress) (uint64, uint64) { return p.Received, p.ReceiveTotal })
}

func TestColumnsOfEveryWidthAreSplitAndJoined(t *testing.T) {
	client, watcher := tappedClient(t)
	random := rand.New(rand.NewPCG(1, 2))
	var rows knaster.Rows
	for i := range uint32(150_001) {
		rows.EClass, rows.Op = append(rows.EClass, i), append(rows.Op, random.Uint32N(9))
		rows.ChildrenOffset, rows.ChildrenLen = append(rows.ChildrenOffset, 2*uint64(i)), append(rows.ChildrenLen, 2)
		rows.Children = append(rows.Children, random.Uint32N(i+1), random.Uint32N(i+1))
		rows.Cost, rows.Subsumed = append(rows.Cost, random.Float64()), append(rows.Subsumed, random.IntN(2) == 0)
		rows.Names = append(rows.Names, fmt.Sprint("rangée ", i))
	}
	egraph := made(client.UploadEGraph(t.Context(), "e", &knaster.EGraphData{Rows: rows}, nil))(t)
	for _, part := range watcher.sent {
		equal(t, proto.Size(part) < mib+1024, true)
	}
	equal(t, must(egraph.Download(t.Context(), nil))(t).EGraph.Rows, rows)
}

func TestMalformedReplyIsDataLoss(t *testing.T) {
	client, watcher := tappedClient(t)
	buffer := made(client.UploadBuffer(t.Context(), "b", randomBytes(2*mib+8), nil))(t)
	for fault, damage := range map[string]func(*pb.DownloadBufferResponse){
		"cut off":                 func(p *pb.DownloadBufferResponse) { p.Framing = &pb.Framing{More: true} },
		"of data but had 2097157": func(p *pb.DownloadBufferResponse) { p.Data = p.Data[1:] },
		"of data but had 2097163": func(p *pb.DownloadBufferResponse) { p.Data = append(p.Data, 0) },
		"announced 1125899906842624": func(p *pb.DownloadBufferResponse) {
			if sizes := p.GetFraming().GetColumnBytes(); len(sizes) > 0 {
				sizes["data"] = 1 << 50
			}
		},
	} {
		watcher.onReceive = func(_ int, part proto.Message) error {
			damage(part.(*pb.DownloadBufferResponse))
			return nil
		}
		fails(t, errorOf(buffer.Download(t.Context())), knaster.ErrDataLoss, fault)
		fails(t, errorOf(buffer.DownloadTo(t.Context(), io.Discard)), knaster.ErrDataLoss, fault)
	}
}

func TestReplyOfALaterReleaseIsRead(t *testing.T) {
	client, watcher := tappedClient(t)
	watcher.onReceive = func(_ int, part proto.Message) error {
		reply := part.(*pb.RunEgglogResponse)
		reply.Events = append(reply.Events, &pb.SaturationEvent{})
		if reply.Summary != nil {
			reply.Summary.StopReason = 99
			reply.Framing = &pb.Framing{ColumnBytes: map[string]uint64{"summary.proofs": 12}}
		}
		return nil
	}
	events := must(collect(client.RunEgglogEvents(t.Context(), knaster.Egglog("(extract 1)"), nil)))(t)
	equal(t, len(events), 2)
	equal(t, events[1].Result.Summary.StopReason.String(), "99")
}
