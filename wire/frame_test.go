package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

// Whatever comes in, the frames that are read are exactly its bytes, and the rest is an error.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{"", "\x00\x00", "\x00\x00\x00\x02C{}\x00\x00\x00\x00O", "\x00\x00\x00\x09C{", "\xff\xff\xff\xffC", "\x02\x00\x00\x00C", "\x00\x00\x00\x17C{\"op\":\"start\",\"id\":\"x\"}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var in, out buffer
		in.Write(stream)
		for reader := NewConn(&in); ; {
			frame, err := reader.Read()
			if err != nil {
				whole := out.Len() == len(stream)
				named := errors.Is(err, io.ErrUnexpectedEOF) || CodeOf(err) == CodeTooLarge
				if !bytes.HasPrefix(stream, out.Bytes()) || errors.Is(err, io.EOF) != whole || named == whole {
					t.Fatalf("read %q, then %v", out.Bytes(), err)
				}
				return
			}
			if err := NewConn(&out).Write(frame.Type, frame.Payload); err != nil {
				t.Fatal(err)
			}
			if call := new(Call); frame.Decode(TypeCall, call) == nil && call.Check() == nil && call.Op == OpStart && call.Start == nil {
				t.Fatalf("%s passed as complete", frame.Payload)
			}
		}
	})
}

func TestFramesUpToTheLimitArriveWhole(t *testing.T) {
	payload := bytes.Repeat([]byte("0123456"), MaxFrame/7+1)
	var stream buffer
	conn := NewConn(&stream)
	for _, size := range []int{0, eagerPayload, eagerPayload + 1, MaxFrame} {
		if err := conn.Write(TypeData, payload[:size/2], payload[size/2:size]); err != nil {
			t.Fatal(err)
		}
		if frame, err := conn.Read(); err != nil || frame.Type != TypeData || !bytes.Equal(frame.Payload, payload[:size]) {
			t.Errorf("%d bytes came back as %d, %v", size, len(frame.Payload), err)
		}
	}
	if err := conn.Write(TypeData, payload[:MaxFrame+1]); CodeOf(err) != CodeTooLarge || stream.Len() > 0 {
		t.Errorf("a frame past the limit gave %v, and wrote %d bytes", err, stream.Len())
	}
}

func TestNewerPeersFieldsAndErrorsAreUnderstood(t *testing.T) {
	var hello Hello
	if err := (Frame{TypeHello, []byte(`{"version":1,"future":{"a":[1]}}`)}).Decode(TypeHello, &hello); err != nil || hello.Version != 1 {
		t.Errorf("got %+v, %v", hello, err)
	}
	if err := (Frame{TypeReply, []byte(`{"error":{"code":"future","message":"no"}}`)}).Decode(TypeHello, &hello); CodeOf(err) != "future" {
		t.Errorf("got %v", err)
	}
}

func TestASecondPayloadHidesNoneFromItsLimit(t *testing.T) {
	call := Call{Op: OpPrompt, ID: "1", Session: "s", Start: &Start{}, Prompt: &Prompt{Text: string(bytes.Repeat([]byte("x"), MaxPrompt+1))}}
	if err := call.Check(); CodeOf(err) != CodeTooLarge {
		t.Errorf("got %v", err)
	}
}
