package operator

import (
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

func TestAColumnOfTimesIsNumeric(t *testing.T) {
	column, values := columnOf("at", []string{"1970-01-02", "1970-01-01T01:00:01+01:00", "5"})
	if column.Kind != dataset.Numeric || !slices.Equal(values, []float64{86_400_000, 1000, 5}) {
		t.Errorf("%+v has %v", column, values)
	}
}
