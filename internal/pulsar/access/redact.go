package access

import "regexp"

// jwtPattern finds the Base64 of `{"`. Within a word it takes only a long run, to spare names such as keyJson.
var jwtPattern = regexp.MustCompile(`\beyJ[\w.-]+|eyJ[\w.-]{20,}`)

// Redact hides each JWT in a message. One given in the wrong place is repeated as a file's name, or as a bad flag.
func Redact(text string) string { return jwtPattern.ReplaceAllString(text, "[JWT]") }
