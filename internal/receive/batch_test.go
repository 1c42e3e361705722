package client

import (
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

func TestWhenFinishedMembersAreAcknowledgedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, now, noted []fate
		want                bool
	}{
		"nothing comes back":        {[]fate{recalled, handedBack}, []fate{recalled, acknowledged}, []fate{recalled, acknowledged}, true},
		"a failure keeps its count": {[]fate{acknowledged, handedBack}, []fate{recalled, handedBack}, []fate{recalled, handedBack}, false},
		"a failure beside a miss":   {[]fate{dropped, handedBack}, []fate{dropped, handedBack}, []fate{droppedAgain, handedBack}, false},
		"a new miss":                {[]fate{handedBack, handedBack}, []fate{dropped, handedBack}, []fate{dropped, handedBack}, false},
		"shared, a first time":      {[]fate{acknowledged, leftForAnother}, []fate{recalled, leftForAnother}, []fate{recalled, leftForAnother}, true},
		"shared, a second time":     {[]fate{recalled, leftForAnother}, []fate{recalled, leftForAnother}, []fate{recalled, leftForAnother}, false},
		"shared, with only a miss":  {[]fate{droppedAgain, leftForAnother}, []fate{dropped, leftForAnother}, []fate{droppedAgain, leftForAnother}, false},
	} {
		a := &arrival{members: make([]pulsar.MessageID, len(c.now)), fates: make([]fate, len(c.now)), arrived: len(c.now)}
		for index, each := range c.now {
			a.settle(int32(index), each, 0)
		}
		if got := a.noteRepeats(c.earlier); got != c.want || !slices.Equal(a.fates, c.noted) {
			t.Errorf("%s: got %t and %v", name, got, a.fates)
		}
	}
}
