package subscription

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"
)

type indexes []int

func (list indexes) bitmap() (b Bitmap) {
	for _, index := range list {
		b.add(index)
	}
	return b
}

type vectorParty struct {
	Rule                     uint64
	SelectsAll, AppliesTTL   bool
	OnMiss, OnLeave, OnMixed string
}

func (p vectorParty) party() Party {
	actions := map[string]Action{"accept": ActionAccept, "reschedule": ActionReschedule, "hold": ActionHold}
	misses := map[string]Miss{"leave": MissLeave, "dropUnwanted": MissDropUnwanted, "drop": MissDrop}
	return Party{p.Rule, Terms{p.SelectsAll, p.AppliesTTL, misses[p.OnMiss], actions[p.OnLeave], actions[p.OnMixed]}}
}

// The broker plugin's tests read the same file.
func TestDecisionVectors(t *testing.T) {
	var vectors []struct {
		Name   string
		Answer struct {
			Size                   int
			Unreadable, LaterChunk bool
			Absent                 indexes
			ExpiresAt              []int64
			Matches                []struct {
				Rule                uint64
				Selected, Undecided indexes
			}
		}
		Subscription, Consumer                   vectorParty
		Rivals                                   []vectorParty
		Now                                      int64
		Verdict, Action                          string
		Pending, Deliver, Leave, Drop, Undecided indexes
	}
	data, err := os.ReadFile("testdata/decisions.json")
	if err := errors.Join(err, json.Unmarshal(data, &vectors)); err != nil || len(vectors) == 0 {
		t.Fatal(err)
	}
	var d Decision
	for _, v := range vectors {
		answer := Answer{Size: v.Answer.Size, LaterChunk: v.Answer.LaterChunk, Absent: v.Answer.Absent.bitmap(), ExpiresAt: v.Answer.ExpiresAt}
		if v.Answer.Unreadable {
			answer.Unreadable = errors.New("unreadable")
		}
		for _, m := range v.Answer.Matches {
			answer.Matches = append(answer.Matches, Match{Rule: m.Rule, Selected: m.Selected.bitmap(), Undecided: m.Undecided.bitmap()})
		}
		offer := Offer{Subscription: v.Subscription.party(), Consumer: v.Consumer.party()}
		for _, rival := range v.Rivals {
			offer.Rivals = append(offer.Rivals, rival.party())
		}
		d.Decide(&answer, &offer, v.Now, v.Pending.bitmap())
		got := fmt.Sprintln(d.Verdict, d.Action, d.Deliver.Indexes(), d.Leave.Indexes(), d.Drop.Indexes(), d.Undecided.Indexes())
		if want := fmt.Sprintln(v.Verdict, v.Action, v.Deliver, v.Leave, v.Drop, v.Undecided); got != want {
			t.Errorf("%s:\n got %swant %s", v.Name, got, want)
		}
	}
}

func TestTheZeroPartyWantsEverything(t *testing.T) {
	missesAll := Party{Rule: 1, Terms: Terms{OnMiss: MissDropUnwanted}}
	for name, c := range map[string]struct {
		offer Offer
		want  Verdict
	}{
		"as subscription and consumer": {Offer{}, Accept},
		"as a rival":                   {Offer{Consumer: missesAll, Rivals: []Party{{}}}, Reschedule},
		"unlike a rule with no match":  {Offer{Consumer: missesAll, Rivals: []Party{{Rule: 2}}}, Reject},
	} {
		var d Decision
		if d.Decide(&Answer{Size: 2}, &c.offer, 0, nil); d.Verdict != c.want {
			t.Errorf("%s: got %s, want %s", name, d.Verdict, c.want)
		}
	}
}
