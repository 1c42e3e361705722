package jms

import "strings"

// ActiveSelector returns the selector that a subscription's properties put in force, or "".
// The broker plugin has the same test, and the blanks are those of the language.
func ActiveSelector(properties map[string]string) string {
	source := properties[KeySelector]
	if properties[KeyFiltering] != "true" || strings.Trim(source, " \t\f\r\n") == "" {
		return ""
	}
	return source
}
