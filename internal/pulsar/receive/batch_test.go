package receive

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

func TestWhenFinishedMembersAreAcknowledgedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, now, noted []ackState
		want                bool
	}{
		"nothing comes back":        {[]ackState{ackedEarlier, handedBack}, []ackState{ackedEarlier, acknowledged}, []ackState{ackedEarlier, acknowledged}, true},
		"a failure keeps its count": {[]ackState{acknowledged, handedBack}, []ackState{ackedEarlier, handedBack}, []ackState{ackedEarlier, handedBack}, false},
		"a failure beside a miss":   {[]ackState{dropped, handedBack}, []ackState{dropped, handedBack}, []ackState{droppedAgain, handedBack}, false},
		"a new miss":                {[]ackState{handedBack, handedBack}, []ackState{dropped, handedBack}, []ackState{dropped, handedBack}, false},
		"shared, a first time":      {[]ackState{acknowledged, leftForAnother}, []ackState{ackedEarlier, leftForAnother}, []ackState{ackedEarlier, leftForAnother}, true},
		"shared, a second time":     {[]ackState{ackedEarlier, leftForAnother}, []ackState{ackedEarlier, leftForAnother}, []ackState{ackedEarlier, leftForAnother}, false},
		"shared, with only a miss":  {[]ackState{droppedAgain, leftForAnother}, []ackState{dropped, leftForAnother}, []ackState{droppedAgain, leftForAnother}, false},
	} {
		a := &batch{states: make([]ackState, len(c.now)), came: len(c.now)}
		for index, each := range c.now {
			a.settle(int32(index), each, 0)
		}
		if got := a.noteRepeats(c.earlier); got != c.want || !slices.Equal(a.states, c.noted) {
			t.Errorf("%s: got %t and %v", name, got, a.states)
		}
	}
}

func TestATransactionAcknowledgesItsOwnMembersOnce(t *testing.T) {
	three := &entry{position: intact.Position{Entry: 1}, batch: &batch{states: make([]ackState, 3)}}
	wide := &entry{position: intact.Position{Entry: 2}, batch: &batch{states: make([]ackState, 66)}}
	single, chunked := &entry{position: intact.Position{Entry: 3}}, &entry{position: intact.Position{Entry: 6}}
	chunked.chunks = &chunks{positions: []intact.Position{{Entry: 4}, {Entry: 6}}}
	of := func(e *entry, index int32) *Delivery { return &Delivery{entry: e, index: index} }
	for want, deliveries := range map[string][]*Delivery{
		"[{{0 1} [2] 3}]":                       {of(three, 0), of(three, 2)},
		"[{{0 1} [] 3} {{0 3} [] 0}]":           {of(three, 2), of(single, 0), of(three, 0), of(three, 1)},
		"[{{0 2} [18446744073709551615 1] 66}]": {of(wide, 65)},
		"[{{0 4} [] 0} {{0 6} [] 0}]":           {of(chunked, 0)},
		errTwice.Error():                        {of(three, 1), of(three, 1)},
		errTwice.Error() + " ":                  {of(single, 0), of(single, 0)},
	} {
		acks, err := acksOf(deliveries)
		got := fmt.Sprint(acks)
		if err != nil {
			got = err.Error()
		}
		if got != strings.TrimSpace(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
