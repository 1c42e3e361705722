package payload

import (
	"encoding/json"
	"strconv"
)

// Pick gives what a path names in a JSON value, as it is written there, or nil. A name that
// follows an array gives an array, of the items that have it.
func Pick(whole json.RawMessage, path string) json.RawMessage {
	for _, steps := range spellingsOf(path) {
		if found := pickSteps(whole, steps); found != nil {
			return found
		}
	}
	return nil
}

func pickSteps(value json.RawMessage, steps []string) json.RawMessage {
	if len(steps) == 0 || value == nil {
		return value
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return pickSteps(object[steps[0]], steps[1:])
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil
	}
	if index, err := strconv.Atoi(steps[0]); err == nil {
		if index < 0 || index >= len(items) {
			return nil
		}
		return pickSteps(items[index], steps[1:])
	}
	found := []json.RawMessage{}
	for _, item := range items {
		if its := pickSteps(item, steps); its != nil {
			found = append(found, its)
		}
	}
	text, _ := json.Marshal(found) // they are parts of valid JSON
	return text
}
