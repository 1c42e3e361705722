package selector

import (
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/starlight"
)

// Dialect is a way to read selectors. As text it is "default" or "starlight".
type Dialect uint8

const (
	// Default follows the JMS specification, reads [Text] as the selector uses it, and has paths, macros and EXTENSION.
	Default Dialect = iota
	// Starlight gives the answer of Starlight for JMS's engine, with its extras and its departures
	// from the specification. Where that engine would throw or never end, the result is [Undecided].
	Starlight
)

var dialectNames = [...]string{Default: "default", Starlight: "starlight"}

var dialectRules = [...]program.Dialect{Default: defaultDialect{}, Starlight: starlight.Dialect}

func (d Dialect) String() string { return dialectNames[d] }

// MarshalText returns the dialect's name.
func (d Dialect) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a dialect's name, in any case.
func (d *Dialect) UnmarshalText(text []byte) error {
	for dialect, name := range dialectNames {
		if strings.EqualFold(strings.TrimSpace(string(text)), name) {
			*d = Dialect(dialect)
			return nil
		}
	}
	return fmt.Errorf("%.40q is no dialect: write default or starlight", text)
}
