package operator

import (
	"maps"
	"testing"
)

func TestADryRunIsReadAndChangedInEverySpelling(t *testing.T) {
	type props = map[string]string
	on, off := true, false
	for _, c := range []struct {
		name   string
		before props
		isDry  bool
		change *bool
		after  props
	}{
		{"false has any case", props{"filterd.dryRun": "False"}, false, &off, props{}},
		{"the key has any case", props{"Filterd.DRYRUN": "true", "owner": "x"}, true, &off, props{"owner": "x"}},
		{"one yes is enough", props{"filterd.dryRun": "false", "filterd.dryrun": "ture"}, true, &off, props{}},
		{"starting one leaves one spelling", props{"filterd.dryrun": "false"}, false, &on, props{"filterd.dryRun": "true"}},
		{"another change leaves it", props{"filterd.dryrun": "true"}, true, nil, props{"filterd.dryrun": "true"}},
	} {
		if got := setupOf(c.before).DryRun; got != c.isDry {
			t.Errorf("%s: a dry run is %t", c.name, got)
		}
		properties := maps.Clone(c.before)
		if (Change{DryRun: c.change}).apply(properties); !maps.Equal(properties, c.after) {
			t.Errorf("%s: the change left %v, want %v", c.name, properties, c.after)
		}
	}
}
