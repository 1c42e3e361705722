package subscription

import (
	"slices"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

type settings = map[string]string

const orders = "persistent://public/default/orders"

func selecting(source string, more ...string) settings {
	s := settings{"jms.filtering": "true", "jms.selector": source}
	for i := 0; i < len(more); i += 2 {
		s[more[i]] = more[i+1]
	}
	return s
}

func mustFilter(t testing.TB, s Settings) *Filter {
	t.Helper()
	f, err := NewFilter(s)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEntriesOfRealClients(t *testing.T) {
	for _, stored := range entrytest.ReadStored(t, "../../batch/testdata") {
		f := mustFilter(t, Settings{Subscription: selecting(stored.Selector)})
		answer, d := f.Entry(Entry{Data: stored.Data}, time.Now().UnixMilli(), nil)
		if d.Verdict.String() != stored.Verdict || (answer.Unreadable != nil) != stored.Unreadable ||
			stored.Selected != nil && !slices.Equal(d.Deliver.Indexes(), stored.Selected) {
			t.Errorf("%s: got %v of %v (%v), want %s of %v",
				stored.File, d.Verdict, d.Deliver.Indexes(), answer.Unreadable, stored.Verdict, stored.Selected)
		}
	}
}

func TestSettings(t *testing.T) {
	const action, checks, starlight = "jms.selector.reject.action", "filterd.checks", "jms.acknowledgeMode"
	eu, us := entrytest.With("region", "eu", "JMSConnectionID", "mine"), entrytest.With("region", "us", "JMSConnectionID", "theirs")
	var (
		miss       = entrytest.Single(us)
		mixed      = entrytest.Batch(entrytest.LZ4, eu, us)
		expired    = entrytest.Single(entrytest.With("JMSExpiration", "999"))
		deadLetter = entrytest.Single(entrytest.With("JMSExpiration", "999", "REAL_TOPIC", orders))
		brokenTail = entrytest.Frame(append(entrytest.Members(us), 0, 0, 0, 9, 1, 1), entrytest.Varint(11, 2))
		exclusive  = Scope{Type: Exclusive}
		shared     = Scope{Topic: orders, Type: Shared}
		failover   = Scope{Topic: orders, Type: Failover}
		transient  = Scope{Topic: "non-persistent://a/b/c", Type: Shared}
		wantsEU    = func(more ...string) settings { return selecting("region = 'eu'", more...) }
		noLocal    = selecting("", "jms.filter.JMSConnectionID", "theirs")
	)
	for _, c := range []struct {
		name     string
		settings Settings
		entry    []byte
		want     string
	}{
		{"nothing asked, not even TTL", Settings{}, expired, "accept accept"},
		{"nothing asked, nothing left", Settings{}, entrytest.Batch(entrytest.None, entrytest.Message{CompactedOut: true}), "accept accept"},
		{"a selector without the flag", Settings{Subscription: settings{"jms.selector": "FALSE"}}, miss, "accept accept"},
		{"the flag is case-sensitive", Settings{Subscription: wantsEU("jms.filtering", "TRUE")}, miss, "accept accept"},
		{"a blank selector is none", Settings{Subscription: selecting(" \n")}, expired, "accept accept"},
		{"no subscription selector off storage", Settings{Scope: transient, Subscription: wantsEU()}, miss, "accept accept"},
		{"the subscription's miss is dropped on Shared", Settings{Scope: shared, Subscription: wantsEU()}, miss, "reject reject"},
		{"a consumer's selector needs a flag", Settings{Scope: exclusive, Consumer: settings{"jms.selector": "FALSE"}}, miss, "accept accept"},
		{"or an active subscription selector", Settings{Scope: exclusive, Subscription: selecting("TRUE"), Consumer: settings{"jms.selector": "FALSE"}}, miss, "reject reject"},
		{"Exclusive drops", Settings{Scope: exclusive, Consumer: wantsEU()}, miss, "reject reject"},
		{"unless told not to", Settings{Scope: exclusive, Consumer: wantsEU(action, "reschedule")}, miss, "reschedule hold"},
		{"a type that is not stated leaves", Settings{Consumer: wantsEU()}, miss, "reschedule reschedule"},
		{"Shared leaves", Settings{Scope: shared, Consumer: wantsEU()}, miss, "reschedule reschedule"},
		{"unless told to drop", Settings{Scope: shared, Consumer: wantsEU(action, "drop"), Rivals: []settings{wantsEU()}}, miss, "reject reject"},
		{"a rival has a claim", Settings{Scope: shared, Consumer: wantsEU(action, "drop"), Rivals: []settings{selecting("region = 'us'")}}, miss, "reschedule reschedule"},
		{"so has an unfiltered one", Settings{Scope: shared, Consumer: wantsEU(action, "drop"), Rivals: []settings{{"jms.selector": "FALSE"}}}, miss, "reschedule reschedule"},
		{"and one with a bad selector", Settings{Scope: shared, Consumer: wantsEU(action, "drop"), Rivals: []settings{selecting("=")}}, miss, "reschedule reschedule"},
		{"forced drop", Settings{Scope: shared, Consumer: wantsEU("jms.force.drop.rejected", "true"), Rivals: []settings{{}}}, miss, "reject reject"},
		{"Failover holds", Settings{Scope: failover, Consumer: wantsEU()}, miss, "reschedule hold"},
		{"but not for a consumer that checks", Settings{Scope: failover, Consumer: wantsEU(checks, "true")}, miss, "reschedule accept"},
		{"a plain consumer gets no mixed batch", Settings{Scope: shared, Consumer: wantsEU()}, mixed, "partial reschedule"},
		{"ours does", Settings{Scope: shared, Consumer: wantsEU(checks, "true")}, mixed, "partial accept"},
		{"Starlight's does", Settings{Scope: shared, Consumer: wantsEU(starlight, "AUTO_ACKNOWLEDGE")}, mixed, "partial accept"},
		{"except on a partition", Settings{Scope: Scope{Topic: orders + "-partition-0", Type: Shared}, Consumer: wantsEU(starlight, "AUTO_ACKNOWLEDGE")}, mixed, "partial reschedule"},
		{"off storage nothing can wait", Settings{Scope: transient, Consumer: wantsEU()}, mixed, "partial accept"},
		{"TTL alone", Settings{Scope: exclusive, Consumer: selecting("")}, expired, "reject reject"},
		{"TTL off", Settings{Scope: Scope{Type: Exclusive, Policy: Policy{IgnoreTTL: true}}, Consumer: selecting("")}, expired, "accept accept"},
		{"a dead letter is exempt", Settings{Scope: exclusive, Consumer: selecting("")}, deadLetter, "accept accept"},
		{"noLocal", Settings{Scope: exclusive, Consumer: noLocal}, miss, "reject reject"},
		{"noLocal is for each member", Settings{Scope: exclusive, Consumer: noLocal}, mixed, "partial accept"},
		{"noLocal off", Settings{Scope: Scope{Type: Exclusive, Policy: Policy{IgnoreNoLocal: true}}, Consumer: noLocal}, miss, "accept accept"},
		{"a batch that breaks midway is delivered", Settings{Subscription: wantsEU()}, brokenTail, "accept accept"},
		{"so is one with a bad checksum", Settings{Subscription: wantsEU()}, append(slices.Clone(miss), 0), "accept accept"},
	} {
		_, d := mustFilter(t, c.settings).Entry(Entry{Data: c.entry}, 1000, nil)
		if got := d.Verdict.String() + " " + d.Action.String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestReadPolicy(t *testing.T) {
	for _, c := range []struct {
		mode, expiry string
		want         Policy
		bad          bool
	}{
		{"", "", Policy{}, false},
		{"full", "", Policy{}, false},
		{"full", "false", Policy{IgnoreTTL: true}, false},
		{"selectors-only", "true", Policy{IgnoreTTL: true, IgnoreNoLocal: true}, false},
		{"ful", "true", Policy{IgnoreTTL: true, IgnoreNoLocal: true}, true},
		{"", "yes", Policy{IgnoreTTL: true}, true},
	} {
		policy, err := ReadPolicy(settings{"jmsProcessingMode": c.mode, "jmsProcessJMSExpiration": c.expiry})
		got := Policy{IgnoreTTL: policy.IgnoreTTL, IgnoreNoLocal: policy.IgnoreNoLocal}
		if got != c.want || (err != nil) != c.bad {
			t.Errorf("%q, %q: got %+v, %v", c.mode, c.expiry, got, err)
		}
	}
}
