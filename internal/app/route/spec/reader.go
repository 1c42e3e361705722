package spec

import (
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
)

// reader takes routes from YAML nodes.
type reader struct {
	yamlfile.Reader
	targets map[string]*Target
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)
	labelName = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

func (r *reader) name(n *yaml.Node, what string) string {
	name := r.Text(n, what)
	if name != "" && !plainName.MatchString(name) {
		r.Fail(n.Line, "%s is %.60q; use up to 100 letters, digits, _, . and -", what, name)
	}
	return name
}

func (r *reader) count(n *yaml.Node, what string, usual int) int {
	text := r.Text(n, what)
	if text == "" {
		return usual
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		r.Fail(n.Line, "%s is %.60q, not a whole number from 1", what, text)
	}
	return count
}

func (r *reader) duration(n *yaml.Node, what string, usual time.Duration) time.Duration {
	text := r.Text(n, what)
	if text == "" {
		return usual
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond || d > 24*time.Hour {
		r.Fail(n.Line, "%s is %.60q, not a time from 1ms to 24h, such as 500ms, 30s or 5m", what, text)
		return usual
	}
	return d
}

// file reads a path, which is taken from the folder of the routes.
func (r *reader) file(n *yaml.Node, what string) string {
	path := r.Text(n, what)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.Path), path)
}

func (r *reader) secret(n *yaml.Node, what string) Secret {
	if n == nil {
		return Secret{}
	}
	if n.Kind != yaml.MappingNode || len(n.Content) != 2 {
		r.Fail(n.Line, "%s is a secret, so write {file: PATH} or {env: NAME}", what)
		return Secret{}
	}
	o := r.Object(n, "a secret", "file", "env")
	return Secret{r.file(o["file"], "file"), r.Text(o["env"], "env")}
}
