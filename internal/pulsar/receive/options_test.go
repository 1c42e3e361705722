package receive

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

func TestAStoredSelectorIsComparedAsTheBrokerReadsIt(t *testing.T) {
	storing := func(source string) map[string]string {
		return map[string]string{jms.KeyFiltering: "true", jms.KeySelector: source}
	}
	for _, c := range []struct {
		wanted, stored string
		agree          bool
	}{{"a = 1", "a = 1", true}, {" ", " ", true}, {" ", "a = 1", false}, {"a = 1", " ", false}, {"a = 1", "a = 2", false}} {
		p := Plan{Options: Options{Properties: storing(c.wanted), MustSelect: true}}
		if err := p.checkStored(storing(c.stored)); (err == nil) != c.agree {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
