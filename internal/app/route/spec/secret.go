package spec

import (
	"fmt"
	"os"
	"strings"
)

// Secret says where a secret is. The zero Secret is none.
type Secret struct{ File, Env string }

// IsSet reports whether there is a secret.
func (s Secret) IsSet() bool { return s != Secret{} }

// Read gets the secret anew, so that a file can be renewed. No error quotes it.
func (s Secret) Read() (string, error) {
	if !s.IsSet() {
		return "", nil
	}
	text, origin := os.Getenv(s.Env), "the environment variable "+s.Env
	if s.File != "" {
		content, err := os.ReadFile(s.File)
		if err != nil {
			return "", fmt.Errorf("read a secret: %w", err)
		}
		text, origin = strings.TrimPrefix(string(content), "\ufeff"), s.File
	}
	if text = strings.TrimSpace(text); text == "" || strings.ContainsAny(text, "\r\n\x00") {
		return "", fmt.Errorf("%s does not hold a secret on one line", origin)
	}
	return text, nil
}
