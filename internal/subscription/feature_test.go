package subscription

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestAModelReadsATimeAsItsMilliseconds(t *testing.T) {
	const at = "1970-01-01T01:00:01+01:00"
	numeric, nominal := newFeature(selector.Input{}, nil), newFeature(selector.Input{}, []string{"never", at})
	for _, value := range []selector.Value{selector.String(at).AsField(), selector.Text(at), selector.Time(1000, 0).AsField()} {
		if number, ok := numeric.read(value); !ok || number != 1000 {
			t.Errorf("%v is %v, %v", value, number, ok)
		}
	}
	if place, ok := nominal.read(selector.Text(at)); !ok || place != 1 {
		t.Errorf("among names it is %v, %v", place, ok)
	}
}
