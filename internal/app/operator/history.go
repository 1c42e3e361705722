package operator

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// keyHistory is the property of each partition that the plugin's SelectorHistory writes.
const keyHistory = "filterd.selectors"

// choice is what decides which messages a subscription drops. It is zero for no selector, and in a dry run.
type choice struct{ digest, dialect, plainNames string }

func choiceOf(properties map[string]string) choice {
	if !setupOf(properties).Active || jms.IsDryRun(properties) {
		return choice{}
	}
	return choice{digestOf(properties[jms.KeySelector]), properties[jms.KeyDialect], properties[jms.KeyPlainNames]}
}

func digestOf(selector string) string {
	sum := sha256.Sum256([]byte(selector))
	return hex.EncodeToString(sum[:8])
}

// record says from when and where a choice applied on one partition.
type record struct {
	choice
	selector string // its first characters
	since    time.Time
	from     stored.Position
}

// recordsOf returns a subscription's records, oldest first.
func recordsOf(history, subscription string) (records []record) {
	for line := range strings.SplitSeq(history, "\n") {
		fields := strings.Split(line, " ")
		for i := range fields {
			fields[i], _ = url.QueryUnescape(fields[i])
		}
		if len(fields) != 7 || fields[0] != subscription {
			continue
		}
		millis, err := strconv.ParseInt(fields[1], 10, 64)
		r := record{choice: choice{fields[3], fields[4], fields[5]}, selector: fields[6], since: time.UnixMilli(millis).UTC()}
		if r.digest != "" && r.digest != digestOf(r.selector) {
			r.selector += "…"
		}
		if err == nil && r.from.UnmarshalText([]byte(fields[2])) == nil {
			records = append(records, r)
		}
	}
	return records
}

// period is the time of one choice over all partitions. Each notes a choice by itself, and one that is idle may miss it.
type period struct {
	record                         // the earliest
	starts map[int]stored.Position // by partition
}

// periodsOf merges the partitions' records, oldest first.
func periodsOf(partitions [][]record) (periods []period) {
	rest := slices.Clone(partitions)
	for {
		next := -1
		for p := range rest {
			if len(rest[p]) > 0 && (next < 0 || rest[p][0].since.Before(rest[next][0].since)) {
				next = p
			}
		}
		if next < 0 {
			return periods
		}
		r := rest[next][0]
		rest[next] = rest[next][1:]
		at := len(periods) - 1
		for at >= 0 && !periods[at].has(next) && periods[at].choice != r.choice {
			at--
		}
		if at < 0 || periods[at].has(next) {
			at, periods = len(periods), append(periods, period{r, map[int]stored.Position{}})
		}
		periods[at].starts[next] = r.from
	}
}

func (p period) has(partition int) bool {
	_, has := p.starts[partition]
	return has
}

// suspect is the newest period whose selector has been replaced, or else the newest with a selector, or -1.
func suspect(periods []period, stands func(choice) bool) int {
	found := -1
	for i, p := range slices.Backward(periods) {
		if p.choice == (choice{}) {
			continue
		}
		if !stands(p.choice) {
			return i
		}
		found = max(found, i)
	}
	return found
}

// startOf finds the earliest entry of a partition that the chosen period's selector, or a later one that has been replaced too, can have dropped.
func startOf(periods []period, chosen, partition int, standing choice) (from stored.Position, found bool) {
	for i, p := range periods {
		start, has := p.starts[partition]
		switch {
		case !has:
		case i <= chosen: // a partition that missed the changes between two periods of a selector has only the first
			from, found = start, p.choice == periods[chosen].choice
		case p.choice == (choice{}), p.choice == standing && standing != periods[chosen].choice:
		case !found || start.Compare(from) < 0:
			from, found = start, true
		}
	}
	return from, found
}
