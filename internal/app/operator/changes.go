package operator

import (
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Changes is [migrate.Changes] for a selector of a subscription with these properties. It knows the headers.
func Changes(source string, properties map[string]string) []migrate.Change {
	propertiesOnly := strings.EqualFold(strings.TrimSpace(properties[jms.KeyPlainNames]), "properties")
	headers := subscription.Headers(selector.Default)
	return migrate.Changes(source, func(input selector.Input) migrate.Origin {
		isHeader := slices.Contains(headers, input.Property)
		switch {
		case jms.IsPrivate(input.Property):
			return migrate.FromNowhere
		case input.Kind == selector.NamedInput && !isHeader && propertiesOnly && !input.AsList && payload.IsOneStep(input.Path):
			return migrate.FromProperty
		case input.Kind == selector.ExtensionInput, input.Kind == selector.NamedInput && !isHeader:
			return migrate.FromPayload
		case input.Kind == selector.MacroInput && !strings.HasSuffix(strings.ToLower(input.Name), "time}"):
			return migrate.FromProperty
		}
		return migrate.FromHeader
	})
}
