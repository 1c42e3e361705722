package subscription

// Verdict is the sum of the outcomes of an entry's messages.
type Verdict uint8

// The verdicts.
const (
	Accept     Verdict = iota // deliver all
	Partial                   // deliver some
	Reschedule                // deliver none, and leave some
	Reject                    // drop all
)

func (v Verdict) String() string { return [...]string{"accept", "partial", "reschedule", "reject"}[v] }

// Action is what a broker should do with the whole entry.
type Action uint8

// The actions.
const (
	ActionAccept     Action = iota // send it
	ActionReschedule               // offer it again later
	ActionReject                   // acknowledge it for the whole subscription
	ActionHold                     // pause the subscription until its consumers change
)

func (a Action) String() string { return [...]string{"accept", "reschedule", "reject", "hold"}[a] }

// Party is a rule, by its id in a [RuleSet]. Rule 0 selects every message, so the
// zero Party stands for a subscription or a consumer that is not filtered.
type Party struct {
	Rule uint64
	Terms
}

// Offer says who is being offered an entry.
type Offer struct {
	Subscription, Consumer Party
	Rivals                 []Party // the subscription's other connected consumers
}

// Decision says what becomes of an entry. Every message still to be judged is in
// one of Deliver, Leave and Drop; all three are empty for an entry that was not judged.
type Decision struct {
	Verdict              Verdict
	Action               Action
	Deliver, Leave, Drop Bitmap
	Undecided            Bitmap // those of Deliver that are there for want of an answer

	// ForNow says that some of Undecided wait for a schema or a model. Verdict and Action are then
	// provisional: judge the entry again when that has come, unless the consumer checks each message itself.
	ForNow bool
}

// Decide applies the clock, in Unix milliseconds, and the ack set to an answer.
// pending holds the indexes not yet acknowledged, or is empty if none has been.
// It reuses the decision's bitmaps. The broker plugin does the same in Java, and
// testdata/decisions.json binds the two.
func (d *Decision) Decide(a *Answer, offer *Offer, now int64, pending Bitmap) {
	d.Verdict, d.Action, d.ForNow = Accept, ActionAccept, false
	d.Deliver, d.Leave, d.Drop, d.Undecided = d.Deliver[:0], d.Leave[:0], d.Drop[:0], d.Undecided[:0]
	if a.Unreadable != nil || a.LaterChunk || a.Size == 0 {
		return
	}
	subscription, consumer := a.matchOf(&offer.Subscription), a.matchOf(&offer.Consumer)
	var anyDeliver, anyLeave, anyDrop uint64
	for w := 0; w*64 < a.Size; w++ {
		open := ^uint64(0) >> max(0, (w+1)*64-a.Size) &^ a.Absent.word(w)
		if len(pending) > 0 {
			open &= pending.word(w)
		}
		kept := open & subscription.possible(w)
		if offer.Subscription.AppliesTTL {
			kept &^= a.expired(w, now)
		}
		deliver := kept & consumer.possible(w)
		leave := a.claimed(kept&^deliver, w, offer)
		drop := open &^ deliver &^ leave
		d.Deliver, d.Leave, d.Drop = append(d.Deliver, deliver), append(d.Leave, leave), append(d.Drop, drop)
		d.Undecided = append(d.Undecided, deliver&(subscription.undecided(w)|consumer.undecided(w)))
		d.ForNow = d.ForNow || deliver&(subscription.waiting(w)|consumer.waiting(w)) != 0
		anyDeliver, anyLeave, anyDrop = anyDeliver|deliver, anyLeave|leave, anyDrop|drop
	}
	switch {
	case anyDeliver == 0 && anyLeave == 0:
		d.Verdict, d.Action = Reject, ActionReject
	case anyDeliver == 0:
		d.Verdict, d.Action = Reschedule, offer.Consumer.OnLeave
	case anyLeave != 0:
		d.Verdict, d.Action = Partial, offer.Consumer.OnMixed
	case anyDrop != 0:
		d.Verdict = Partial
	}
}

// noMatch is never written.
var noMatch Match

// matchOf gives nil for a party that selects every message.
func (a *Answer) matchOf(p *Party) *Match {
	if p.Rule == 0 || p.SelectsAll {
		return nil
	}
	for i := range a.Matches {
		if m := &a.Matches[i]; m.Rule == p.Rule {
			return m
		}
	}
	return &noMatch
}

// possible is one word of the messages that the party does not definitely miss.
func (m *Match) possible(w int) uint64 {
	if m == nil {
		return ^uint64(0)
	}
	return m.Selected.word(w) | m.Undecided.word(w)
}

func (m *Match) undecided(w int) uint64 {
	if m == nil {
		return 0
	}
	return m.Undecided.word(w)
}

func (m *Match) waiting(w int) uint64 {
	if m == nil || !m.ForNow {
		return 0
	}
	return m.Undecided.word(w)
}

func (a *Answer) expired(w int, now int64) (word uint64) {
	for i := w * 64; i < min(len(a.ExpiresAt), (w+1)*64); i++ {
		if a.ExpiresAt[i] > 0 && now >= a.ExpiresAt[i] {
			word |= 1 << (i % 64)
		}
	}
	return word
}

// claimed picks, from one word of the consumer's misses, those to leave.
func (a *Answer) claimed(misses uint64, w int, offer *Offer) (word uint64) {
	switch {
	case misses == 0, offer.Consumer.OnMiss == MissLeave:
		return misses
	case offer.Consumer.OnMiss == MissDropUnwanted:
		for i := range offer.Rivals {
			word |= misses & a.matchOf(&offer.Rivals[i]).possible(w)
		}
	}
	return word
}
