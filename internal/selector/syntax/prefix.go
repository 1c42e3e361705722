package syntax

import "strings"

// ConvertPrefix starts a selector whose comparisons convert strings to the other side's type.
const ConvertPrefix = "convert_string_expressions:"

// ConvertsStrings reports whether a selector starts with ConvertPrefix.
func ConvertsStrings(source string) bool { return strings.HasPrefix(source, ConvertPrefix) }
