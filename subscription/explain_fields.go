package subscription

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// maxListedPaths bounds the fields that are searched for a near miss.
const maxListedPaths = 2000

// comesFromPayload reports whether an identifier's value is looked for in the loaded message's payload.
func (v *view) comesFromPayload(use *slotUse) bool {
	at, isField := v.layout.fieldAt[use.slot]
	return use.input.Kind == selector.ExtensionInput || isField && v.isField(&v.layout.fields[at])
}

// whyMissing words why an identifier is NULL or unavailable in the loaded message, or returns "".
func (v *view) whyMissing(use *slotUse, properties map[string]string, fieldPaths func() []string) string {
	input, inPayload := &use.input, v.comesFromPayload(use)
	name := shown(input.Name)
	if v.row.Get(use.slot) == selector.Unavailable() {
		if at := slices.IndexFunc(v.doubts, func(doubt string) bool {
			return strings.Contains(doubt, "payload") || strings.Contains(doubt, "EXTENSION")
		}); inPayload && at >= 0 {
			return name + " cannot be had: " + v.doubts[at]
		}
		return whyUnavailable(input, properties, v.doubts)
	}
	if input.Kind == selector.MacroInput {
		return ""
	}
	_, isSet := properties[input.Property]
	path, why := input.Path, name+" is neither a property nor set in the payload"
	if input.Kind == selector.ExtensionInput {
		if input.Parser == "" && !isSet {
			return "the property " + shown(input.Property) + ", which names the parser, is not set"
		}
		path, why = strings.Join(input.Arguments, "."), name+" is not set in the payload"
	} else if near := nearestProperty(input.Property, properties); near != "" {
		return name + " is not set; the message has " + shown(near)
	}
	paths := fieldPaths()
	switch near := nearestName(path, paths); {
	case !inPayload && slices.Contains(paths, path) && len(v.version) == 0:
		return name + " is not set; the payload has it, but no schema: write EXTENSION('json', '" + shown(path) + "')"
	case !inPayload:
		return ""
	case near != "" && !slices.Contains(paths, path):
		return why + ", which has " + shown(near)
	}
	return why
}

// fieldPaths lists the payload's fields if it is JSON, and else those of its schema.
func (v *view) fieldPaths() (paths []string) {
	var root map[string]any
	if body, err := v.currentBody(); err != nil || json.Unmarshal(body, &root) != nil {
		if v.hasSchema && v.schema != nil {
			return v.schema.paths
		}
		return nil
	}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		if len(path) > maxCompared || len(paths) >= maxListedPaths {
			return
		}
		paths = append(paths, path)
		switch value := value.(type) {
		case map[string]any:
			for name, member := range value {
				visit(strings.TrimPrefix(path+"."+name, "."), member)
			}
		case []any:
			for i, item := range value {
				visit(path+"["+strconv.Itoa(i)+"]", item)
			}
		}
	}
	visit("", root)
	return paths
}

// declaredPaths lists the fields of records within records, if the definition is in Avro's form.
func declaredPaths(definition []byte) (paths []string) {
	var visit func(prefix string, declared any)
	visit = func(prefix string, declared any) {
		union, _ := declared.([]any)
		for _, branch := range union {
			visit(prefix, branch)
		}
		record, _ := declared.(map[string]any)
		fields, _ := record["fields"].([]any)
		for _, declared := range fields {
			field, _ := declared.(map[string]any)
			if name, _ := field["name"].(string); len(prefix+name) <= maxCompared && len(paths) < maxListedPaths {
				paths = append(paths, prefix+name)
				visit(prefix+name+".", field["type"])
			}
		}
	}
	var root any
	if json.Unmarshal(definition, &root) == nil {
		visit("", root)
	}
	return paths
}

// shown keeps control characters from a terminal.
func shown(name string) string { return strings.Trim(strconv.Quote(name), `"`) }
