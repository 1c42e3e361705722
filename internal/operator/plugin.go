package operator

import (
	"context"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// plugin is what a broker's metrics show of the filters in it. The admin API shows no plugin's settings.
type plugin struct {
	version  string // empty until it is loaded: as the broker starts, or by a policy with a topic
	started  bool   // it has been offered an entry; only then are the next four known
	daemonUp bool
	dryRun   bool
	features map[string]bool
	settings map[string]string

	starlightDispatches, starlightPublishes bool
}

func readPlugin(ctx context.Context, broker admin.Client) (plugin, error) {
	p := plugin{features: map[string]bool{}, settings: map[string]string{}}
	samples, err := broker.Metrics(ctx, "filterd_hook_", "pulsar_jmsfilter_")
	for _, sample := range samples {
		switch on := sample.Value > 0; {
		case sample.Name == "filterd_hook_info":
			p.version = sample.Labels["version"]
		case sample.Name == "filterd_hook_daemon_up":
			p.started, p.daemonUp = true, on
		case sample.Name == "filterd_hook_dry_run":
			p.dryRun = on
		case sample.Name == "filterd_hook_feature_enabled":
			p.features[sample.Labels["feature"]] = on
		case sample.Name == "filterd_hook_setting_info":
			p.settings[sample.Labels["key"]] = sample.Labels["value"]
		case on && strings.HasSuffix(sample.Name, "_ondispatch_count"):
			p.starlightDispatches = true
		case on && strings.HasSuffix(sample.Name, "_onpublish_count"):
			p.starlightPublishes = true
		}
	}
	return p, err
}

// brokerRules is the part of the rules that broker.conf sets.
type brokerRules struct {
	policy  subscription.Policy
	dryRun  bool
	known   bool // or else these are the defaults
	dormant bool // the plugin is loaded, and has not started
}

const rulesAssumed = "The broker does not show its filterd settings, so the defaults are assumed. It shows them on /metrics, once it has sent an entry."

// dialectOf is for showing, and gives the broker's for a name that is none.
func (r brokerRules) dialectOf(properties map[string]string) selector.Dialect {
	dialect := r.policy.Dialect
	_ = dialect.UnmarshalText([]byte(properties[jms.KeyDialect]))
	return dialect
}

// brokerRules asks the broker that answers, and takes the others to be set alike. If its
// plugin has not started, that of the partition's own broker may have. partition can be empty.
func (c *Cluster) brokerRules(ctx context.Context, partition string) brokerRules {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	p, _ := readPlugin(ctx, c.admin) // many may not read the metrics
	if p.version != "" && !p.started && partition != "" {
		if owner, err := c.admin.Owner(ctx, partition); err == nil {
			if theirs, _ := readPlugin(ctx, owner); theirs.started {
				p = theirs
			}
		}
	}
	policy, _ := subscription.ReadPolicy(p.settings) // with a bad value, the daemon goes by this policy too
	policy.Models, policy.DoubtMissingModels = c.Models, c.Models == nil
	return brokerRules{policy, p.dryRun, p.started, p.version != "" && !p.started}
}
