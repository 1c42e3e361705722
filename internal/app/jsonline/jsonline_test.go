package jsonline

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

func FuzzParse(f *testing.F) {
	for _, line := range []string{
		`{"properties": {"a": "x\u00e9", "n": -7, "big": 9007199254740993, "r": 1e999, "b": true, "gone": null}, "key": "k", "payload": [1]}`,
		`{"properties": {"x": 0.1, "x_jsmtype": "float"}}`, `{"properties": {"a": []}}`, `{"key": 1}`, `{oops`, `null`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := Parse(line)
		if err != nil {
			if text := err.Error(); len(text) > 1000 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("unfit to print: %q", text)
			}
			return
		}
		var whole map[string]any
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&whole); err != nil {
			t.Fatalf("%q was accepted: %v", line, err)
		}
		if key, _ := whole["key"].(string); message.Key != key {
			t.Fatalf("the key of %q is %q", line, message.Key)
		}
		properties, _ := whole["properties"].(map[string]any)
		for name, value := range properties {
			got, typeName := message.Properties[name], message.Properties[name+jms.TypeSuffix]
			read, ok := jms.Read(got, typeName)
			typeIsOurs := properties[name+jms.TypeSuffix] == nil
			switch value := value.(type) {
			case string:
				ok = got == value
			case json.Number:
				ok = got == value.String() && (!typeIsOurs || ok && read.Kind >= jms.Int)
			case bool:
				ok = (got == "true") == value && (!typeIsOurs || read.Kind == jms.Boolean)
			default:
				ok = value == nil
			}
			if !ok {
				t.Fatalf("in %q, property %q is %q of type %q", line, name, got, typeName)
			}
		}
	})
}
