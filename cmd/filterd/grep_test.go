package main

import (
	"strings"
	"testing"
	"time"
)

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2026-12-25":                "2026-12-25T00:00:00Z",
		"2026-12-25 15:03":          "2026-12-25T15:03:00Z",
		"2026-12-25T15:03:00.123Z":  "2026-12-25T15:03:00.123Z",
		"2026-12-25T15:03:00+02:00": "2026-12-25T13:03:00Z",
	} {
		var got time.Time
		if err := readTime(&got, 0)(text); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func TestADateAloneGetsItsTimeOfDay(t *testing.T) {
	for text, want := range map[string]int{"2026-12-25": 23, "2026-12-25T00:00:00Z": 0} {
		var got time.Time
		if err := readTime(&got, 23*time.Hour)(text); err != nil || got.UTC().Hour() != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func TestAges(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{"0s": 0, "90m": 90 * time.Minute, "1.5h": 90 * time.Minute, "3d": 3 * day, "1d12h": 36 * time.Hour, "200d": 200 * day} {
		var got time.Time
		before := time.Now()
		if err := readTime(&got, 0)(text); err != nil || got.Add(want).Before(before) || got.Add(want).After(time.Now()) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func TestGrepRefusesBadArguments(t *testing.T) {
	b := newFakeBroker(t)
	for want, lists := range map[string][]string{
		"or an age such as 90m or 3d": {
			"--since=", "--since=yesterday", "--since=-1h", "--since=1d-1h", "--since=3", "--since=1.5d", "--since=999999d",
			"--until=1798210980", "--until=2026-02-30", "--until=25/12/2026",
		},
		"--until is before --since": {"--since=1h --until=2h", "--since=2026-12-25 --until=2026-12-24"},
		"not both":                  {"--follow --until=1h"},
		"at least 1":                {"--limit=0"},
	} {
		for _, flags := range lists {
			if status, _, stderr := b.run(t, append([]string{"grep", "orders", "a = 1"}, strings.Fields(flags)...)...); status != exitBadInput || !strings.Contains(stderr, want) {
				t.Errorf("%s: exit %d: %s", flags, status, stderr)
			}
		}
	}
}
