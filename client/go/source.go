package knaster

import (
	"fmt"
	"io"

	"knaster.example/knaster.git/client/go/internal/wire"
)

// Flow control lets far fewer pieces leave before a refusal for overload arrives.
const mostKeptPieces = 32

// A source reads an upload piece by piece, and keeps its beginning for another attempt.
type source struct {
	reader io.Reader
	// 0 if unknown.
	size       uint64
	kept       [][]byte
	piecesRead int
}

func newSource(reader io.Reader) (*source, error) {
	if reader == nil {
		return nil, invalidf("the reader is nil")
	}
	s := &source{reader: reader}
	seeker, ok := reader.(io.Seeker)
	if !ok {
		return s, nil
	}
	// A pipe has the method, and fails.
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return s, nil
	}
	if end, err := seeker.Seek(0, io.SeekEnd); err == nil {
		s.size = uint64(max(end-start, 0))
		if _, err := seeker.Seek(start, io.SeekStart); err != nil {
			return nil, fmt.Errorf("knaster: measuring the upload: %w", err)
		}
	}
	return s, nil
}

func (s *source) canRepeat() bool { return s.piecesRead <= mostKeptPieces }

// piece must be called in order. Only the last piece is shorter than a part.
func (s *source) piece(i int) ([]byte, error) {
	if i < len(s.kept) {
		return s.kept[i], nil
	}
	s.piecesRead++
	piece, filled := make([]byte, wire.PartBytes), 0
	// io.ReadFull would take a reader's own io.ErrUnexpectedEOF for the end, and so commit half an upload.
	for filled < len(piece) {
		n, err := s.reader.Read(piece[filled:])
		filled += n
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, fmt.Errorf("knaster: reading the upload: %w", err)
		}
	}
	if s.canRepeat() {
		s.kept = append(s.kept, piece[:filled])
	} else {
		s.kept = nil
	}
	return piece[:filled], nil
}
