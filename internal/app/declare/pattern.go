package declare

import "strings"

// Pattern is a name in which * stands for any characters, or none.
type Pattern string

// IsName reports whether it matches only itself.
func (p Pattern) IsName() bool { return !strings.Contains(string(p), "*") }

// AsExpression gives the pattern that is meant if ".*" stands for any characters, as in Pulsar's own patterns.
func (p Pattern) AsExpression() Pattern { return Pattern(strings.ReplaceAll(string(p), ".*", "*")) }

// Matches takes time linear in the pattern and the name. The plugin has the same rule, and testdata/stored.txt binds the two.
func (p Pattern) Matches(name string) bool {
	parts := strings.Split(string(p), "*")
	if len(parts) == 1 {
		return name == parts[0]
	}
	rest, fits := strings.CutPrefix(name, parts[0])
	for i := 1; fits && i < len(parts)-1; i++ {
		_, rest, fits = strings.Cut(rest, parts[i])
	}
	return fits && strings.HasSuffix(rest, parts[len(parts)-1])
}

// Overlaps reports whether some name matches both. Where each has a star, their middles can stand side by side.
func (p Pattern) Overlaps(other Pattern) bool {
	switch {
	case p.IsName():
		return other.Matches(string(p))
	case other.IsName():
		return p.Matches(string(other))
	}
	start, end := p.ends()
	otherStart, otherEnd := other.ends()
	return (strings.HasPrefix(start, otherStart) || strings.HasPrefix(otherStart, start)) && (strings.HasSuffix(end, otherEnd) || strings.HasSuffix(otherEnd, end))
}

func (p Pattern) ends() (start, end string) {
	return string(p[:strings.IndexByte(string(p), '*')]), string(p[strings.LastIndexByte(string(p), '*')+1:])
}
