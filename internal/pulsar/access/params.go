package access

import (
	"encoding/json"
	"net/url"
	"strings"
)

// TokenOf reads the authParams of Java's token plugin.
func TokenOf(params string) (token, file string) {
	if strings.HasPrefix(params, "{") {
		pairs := PairsOf(params)
		return pairs["token"], pairs["file"]
	}
	if path, isFile := strings.CutPrefix(params, "file:"); isFile {
		if unescaped, err := url.PathUnescape(path); err == nil { // Java reads it as a URI
			path = unescaped
		}
		return "", strings.TrimPrefix(path, "//")
	}
	return strings.TrimPrefix(params, "token:"), ""
}

// PairsOf reads authParams that are a JSON object, or KEY:VALUE,KEY:VALUE.
func PairsOf(params string) map[string]string {
	pairs := map[string]string{}
	if json.Unmarshal([]byte(params), &pairs) != nil {
		for pair := range strings.SplitSeq(params, ",") {
			key, value, _ := strings.Cut(pair, ":")
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}
