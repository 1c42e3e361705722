package client

import (
	"strings"
	"testing"
)

func TestANilBodyIsJavasNull(t *testing.T) {
	if text, err := (&Message{BodyType: TextBody}).Text(); text != "" || err != nil {
		t.Errorf("null text is %q, %v", text, err)
	}
	if values, err := (&Message{BodyType: MapBody}).Map(); values == nil || len(values) != 0 || err != nil {
		t.Errorf("a null map is %#v, %v", values, err)
	}
	if values, err := (&Message{BodyType: StreamBody}).Stream(); len(values) != 0 || err != nil {
		t.Errorf("a null stream is %#v, %v", values, err)
	}
	if NewText("", nil).Body == nil {
		t.Error("empty text would be sent as null")
	}
}

func TestABadBodyIsExplained(t *testing.T) {
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"map body: JMS allows no empty key":            errorOf(NewMap(map[string]any{"": 1}, nil)),
		`map body: entry "n": JMS has no uint16`:       errorOf(NewMap(map[string]any{"n": uint16(1)}, nil)),
		"stream body: value 1: JMS has no []string":    errorOf(NewStream([]any{1, []string{}}, nil)),
		`BodyType is "object", not "map"`:              errorOf(NewObject([]byte("\xac\xed\x00\x05p"), nil).Map()),
		`BodyType is "bytes", not "stream"`:            errorOf(new(Message).Stream()),
		"text body: it is not UTF-8":                   errorOf(NewText("\xff", nil).Text()),
		"map body: the body does not begin as":         errorOf((&Message{BodyType: MapBody, Body: []byte("{}")}).Map()),
		"stream body: value 0: the body ends too soon": errorOf((&Message{BodyType: StreamBody, Body: []byte{3, 0}}).Stream()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
