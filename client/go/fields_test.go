package knaster_test

import (
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	knaster "knaster.example/knaster.git/client/go"
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// Structs meet messages by name, at run time, so the compiler does not notice a field that is added or misspelt.
func TestResultsHaveEveryFieldOfTheirReplies(t *testing.T) {
	covers[knaster.DaemonInfo](t, &pb.GetInfoResponse{})
	covers[knaster.CallInfo](t, &pb.CallInfo{})
	covers[knaster.Result](t, &pb.UploadBufferResponse{})
	covers[knaster.DeleteResult](t, &pb.DeleteImageResponse{})
	covers[knaster.BytesResult](t, &pb.DownloadBufferResponse{})
	covers[knaster.BytesResult](t, &pb.ExportImageResponse{})

	covers[knaster.DownloadEGraphResult](t, &pb.DownloadEGraphResponse{})
	covers[knaster.CanonicalizeResult](t, &pb.CanonicalizeResponse{})
	covers[knaster.FindEquivalencesResult](t, &pb.FindEquivalencesResponse{})
	covers[knaster.CompactUnionsResult](t, &pb.CompactUnionsResponse{})
	covers[knaster.FindRepresentativesResult](t, &pb.FindRepresentativesResponse{})
	covers[knaster.TestEqualityResult](t, &pb.TestEqualityResponse{})
	covers[knaster.LookUpRowsResult](t, &pb.LookUpRowsResponse{})
	covers[knaster.ListClassesResult](t, &pb.ListClassesResponse{})
	covers[knaster.ExtractResult](t, &pb.ExtractResponse{}, "cost_values")
	covers[knaster.RunResult](t, &pb.RunEgglogResponse{}, "events")
	covers[knaster.RunResult](t, &pb.SaturateResponse{}, "events", "classes", "extraction")
	covers[knaster.SaturateBatchResult](t, &pb.SaturateBatchResponse{}, "error_code", "error_message", "cost_values")
	covers[knaster.Event](t, &pb.SaturationEvent{})
	covers[knaster.SearchResult](t, &pb.SearchResponse{}, "strings", "texts")
	covers[knaster.Result](t, &pb.UploadFactsResponse{})
	covers[knaster.DownloadFactsResult](t, &pb.DownloadFactsResponse{}, "strings")

	covers[knaster.DownloadGraphResult](t, &pb.DownloadGraphResponse{})
	covers[knaster.StepResult](t, &pb.StepResponse{}, "nodes")
	covers[knaster.ReachResult](t, &pb.ReachResponse{}, "nodes", "depth_bytes")
	covers[knaster.FindPathResult](t, &pb.FindPathResponse{})
	covers[knaster.BatchReachResult](t, &pb.BatchReachResponse{})
	covers[knaster.EditGraphResult](t, &pb.EditGraphResponse{})

	covers[knaster.ExplodeResult](t, &pb.ExplodeResponse{})
	covers[knaster.DownloadProblemResult](t, &pb.DownloadProblemResponse{})
	covers[knaster.SolveResult](t, &pb.SolveResponse{})

	covers[knaster.DownloadRegionsResult](t, &pb.DownloadRegionsResponse{})
	covers[knaster.SortRegionsResult](t, &pb.SortRegionsResponse{})
	covers[knaster.ClusterRegionsResult](t, &pb.ClusterRegionsResponse{})
	covers[knaster.MergeRegionsResult](t, &pb.MergeRegionsResponse{})

	covers[knaster.CompileResult](t, &pb.CompileProgramResponse{})
	covers[knaster.DownloadProgramResult](t, &pb.DownloadProgramResponse{})
	covers[knaster.DispatchResult](t, &pb.DispatchResponse{}, "outputs", "data")
}

// covers sets one field at a time, and expects the result to change. The exceptions are read by other code, or are
// formats that the SDK never asks for.
func covers[Result any](t *testing.T, reply proto.Message, exceptions ...protoreflect.Name) {
	exceptions = append(exceptions, "framing", "values")
	decoded := func() (result Result) {
		check(t, wire.Decode(&result, reply))
		return result
	}
	var visit func(protoreflect.Message)
	visit = func(message protoreflect.Message) {
		fields := message.Descriptor().Fields()
		for i := range fields.Len() {
			field := fields.Get(i)
			if slices.Contains(exceptions, field.Name()) {
				continue
			}
			if field.Message() != nil && field.IsList() {
				visit(message.Mutable(field).List().AppendMutable().Message())
			} else if field.Message() != nil {
				visit(message.Mutable(field).Message())
			} else {
				before := decoded()
				if field.IsList() {
					message.Mutable(field).List().Append(samples[field.Kind()])
				} else {
					message.Set(field, samples[field.Kind()])
				}
				if reflect.DeepEqual(decoded(), before) {
					t.Errorf("%T lacks %s", before, field.FullName())
				}
			}
			message.Clear(field)
		}
	}
	visit(reply.ProtoReflect())
}

var samples = map[protoreflect.Kind]protoreflect.Value{
	protoreflect.BoolKind:   protoreflect.ValueOf(true),
	protoreflect.EnumKind:   protoreflect.ValueOfEnum(1),
	protoreflect.Int32Kind:  protoreflect.ValueOf(int32(2)),
	protoreflect.Uint32Kind: protoreflect.ValueOf(uint32(2)),
	protoreflect.Uint64Kind: protoreflect.ValueOf(uint64(2)),
	protoreflect.FloatKind:  protoreflect.ValueOf(float32(2)),
	protoreflect.DoubleKind: protoreflect.ValueOf(2.0),
	protoreflect.StringKind: protoreflect.ValueOf("text"),
	protoreflect.BytesKind:  protoreflect.ValueOf([]byte("8 bytes!")),
}
