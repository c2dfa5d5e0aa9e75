package screen

import (
	"reflect"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSpansHaveTheStylesAndTheCursor(t *testing.T) {
	s := New(wire.Size{Cols: 20, Rows: 2})
	s.Write([]byte("ab\x1b[1;91mcd\x1b[0;48;2;1;2;3m界界\x1b[0m\r\n\x1b[?1h$ "), nil)
	wide := Span{"界", Look{Wide: true, Background: Colour{true, -1, 1, 2, 3}}}
	want := [][]Span{
		{{Text: "ab"}, {"cd", Look{Bold: true, Foreground: Colour{Set: true, Index: 9}}}, wide, wide},
		{{Text: "$ "}, {" ", Look{Cursor: true}}},
	}
	if got := s.Spans(); !reflect.DeepEqual(got, want) || !s.ApplicationKeys() {
		t.Errorf("got %+v, with application keys %v", got, s.ApplicationKeys())
	}
	if got := OfText([]string{"one", ""}).Spans(); !reflect.DeepEqual(got, [][]Span{{{Text: "one"}}, nil}) {
		t.Errorf("plain text gives %+v", got)
	}
}
