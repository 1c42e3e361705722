package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/typepb"
)

const orderRecord = `{
  "type": "record", "name": "Order",
  "fields": [
    {"name": "region", "type": "string"},
    {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}}
  ]
}`

func TestCheckReadsASchemaAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(orderRecord)
	for form, text := range map[string]string{
		"an .avsc":           orderRecord,
		"from Notepad":       "\uFEFF" + strings.ReplaceAll(orderRecord, "\n", "\r\n"),
		"from PowerShell":    utf16,
		"for uploading":      fmt.Sprintf(`{"type": "AVRO", "schema": %q, "properties": {}}`, orderRecord),
		"from the admin API": fmt.Sprintf(`{"version": 3, "type": "JSON", "data": %q}`, orderRecord),
		"from pulsar-admin":  fmt.Sprintf(`{"version": 3, "schemaInfo": {"name": "orders", "schema": %s, "type": "AVRO", "properties": {}}}`, orderRecord),
	} {
		file := writeFile(t, "schema", text)
		if status, stdout, stderr := invoke(t, "", "check", "--schema", file, "region = 'eu' AND state = 'PAID'"); status != 0 || stdout+stderr != "" {
			t.Errorf("%s: exit %d: %s%s", form, status, stdout, stderr)
		}
		if status, _, stderr := invoke(t, "", "check", "--schema", file, "regoin = 'eu'"); status != 2 || !strings.HasPrefix(stderr, "selector:1:1: error: regoin occurs nowhere") {
			t.Errorf("%s: exit %d: %s", form, status, stderr)
		}
	}
}

func TestCheckHoldsASelectorAgainstASchema(t *testing.T) {
	files, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(anypb.File_google_protobuf_any_proto),
		protodesc.ToFileDescriptorProto(sourcecontextpb.File_google_protobuf_source_context_proto),
		protodesc.ToFileDescriptorProto(typepb.File_google_protobuf_type_proto),
	}})
	native := fmt.Sprintf(`{"type": "PROTOBUF_NATIVE", "data": %q}`, fmt.Sprintf(
		`{"fileDescriptorSet": %q, "rootMessageTypeName": "google.protobuf.Type", "rootFileDescriptorName": "google/protobuf/type.proto"}`, base64.StdEncoding.EncodeToString(files)))
	fromJava := fmt.Sprintf(`{"type": "PROTOBUF", "data": %q, "properties": {"__PARSING_INFO__": %q}}`,
		strings.Replace(orderRecord, `"PAID"]}`, `"PAID"]}, "default": "NEW"`, 1),
		`[{"number": 1, "name": "region", "type": "STRING"}, {"number": 2, "name": "state", "type": "ENUM"}]`)
	const sides = `"type": "KEY_VALUE", "properties": {"key.schema.type": "STRING", "value.schema.type": "AVRO"}`
	pair := fmt.Sprintf(`{%s, "data": %q}`, sides, `{"key": "", "value": `+orderRecord+`}`)
	printedPair := fmt.Sprintf(`{"schemaInfo": {%s, "schema": {"key": {"schema": "", "type": "STRING"}, "value": {"schema": %s, "type": "AVRO"}}}}`, sides, orderRecord)
	for _, c := range []struct {
		schema, source string
		status         int
		says           string
	}{
		{orderRecord, "state = 2", 2, "declares state as an enum"},
		{orderRecord, "region = EU", 2, "write 'EU'"},
		{orderRecord, "region = 'a' AND region = 'b'", 2, "drop every message"},
		{orderRecord, "tenant = 'a'", 0, "warning: tenant is not in the schema"},
		{native, "syntax = 'SYNTAX_PROTO3' AND oneofs = 'a' AND oneofs = 'b' AND ANY(fields, number > 1)", 0, ""},
		{native, "syntax = 1", 2, "as an enum"},
		{native, "source_context = 'a'", 2, "as an object"},
		{native, "sourceContext.file_name = 'a'", 2, "write source_context.file_name"},
		{native, "syntax = 'PROTO3'", 2, "which has SYNTAX_PROTO2, SYNTAX_PROTO3"},
		{native, "name IS NULL", 2, "write name = ''"},
		{native, "source_context IS NULL AND source_context.file_name IS NULL AND oneofs IS NULL", 0, ""},
		{fromJava, "state = 'PAID'", 0, ""},
		{fromJava, "state = 'paid'", 2, "which has NEW, PAID"},
		{fromJava, "state = 1", 2, "as an enum"},
		{fromJava, "region IS NULL", 2, "it is '' where it was not set"},
		{fromJava, "region IS NULL OR region = ''", 0, "warning: region is never NULL"},
		{fromJava, "region IS NOT NULL", 0, "write region <> ''"},
		{pair, "key = 'k' AND value.region = 'eu'", 0, ""},
		{pair, "region = 'eu'", 2, "write value.region"},
		{printedPair, "value.state = 2", 2, "as an enum"},
		{`{"type": "BYTES"}`, "a = 1", 0, "declares no fields"},
		{`{"type": "JSON", "data": "{"}`, "a = 1", 0, "declares no fields"},
		{"{\n\"type\": }", "a = 1", 2, "is no schema: line 2"},
		{`{"type": "object", "properties": {"a": {"type": "number"}}}`, "a = 1", 2, "is no schema"},
	} {
		if status, _, stderr := invoke(t, c.schema, "check", "--schema", "-", c.source); status != c.status || !strings.Contains(stderr, c.says) || c.says == "" && stderr != "" {
			t.Errorf("%s: exit %d: %s", c.source, status, stderr)
		}
	}
	status, stdout, _ := invoke(t, orderRecord, "check", "--schema", "-", "--json", "regoin = 'eu'")
	var report struct {
		Valid    bool
		Mistakes []struct{ Kind, Hint string } `json:"mistakes"`
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || status != 2 || fmt.Sprint(report) != "{false [{unknown-name write region}]}" {
		t.Errorf("exit %d: %s", status, stdout)
	}
}

func TestPlainNames(t *testing.T) {
	const line = `{"payload": {"total": 250}}`
	for source, want := range map[string]int{"total > 1": 1, "$.total > 1": 0} {
		if status, _, stderr := invoke(t, line, "eval", "--plain-names", "properties", source); status != want {
			t.Errorf("%s: exit %d: %s", source, status, stderr)
		}
	}
	if status, _, stderr := invoke(t, orderRecord, "check", "--schema", "-", "--plain-names", "properties", "regoin = 'eu'"); status != 0 {
		t.Errorf("check: exit %d: %s", status, stderr)
	}
	b := newFakeBroker(t, selecting("a = 1"))
	for _, c := range []struct{ change, stored string }{
		{"--plain-names=Properties", "properties"}, {"b = 2", "properties"}, {"--dialect=default", "properties"}, {"--plain-names=fields", "properties"}, {"--plain-names=all", ""},
	} {
		b.run(t, "sub", "set", "orders", "billing", c.change)
		_, stdout, _ := b.run(t, "sub", "list", "orders")
		if got := b.partitions[0]["billing"]["filterd.plainNames"]; got != c.stored || strings.Contains(stdout, "plain names properties") != (got != "") {
			t.Errorf("%s stored %q: %s", c.change, got, stdout)
		}
	}
}
