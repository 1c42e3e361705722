package operator

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const (
	plainProperties = "properties"
)

// Setup is how one partition's subscription is filtered.
type Setup struct {
	Selector string `json:"selector"`
	Active   bool   `json:"active"`  // the selector applies
	Dialect  string `json:"dialect"` // empty for the broker's
	DryRun   bool   `json:"dryRun"`
	// With neither of these, the dialect decides whether batches are exact.
	Exact    bool `json:"exact"`
	ExactOff bool `json:"exactOff"`

	DropEarly bool `json:"dropEarly"` // misses are acknowledged even with no consumer
	Declared  bool `json:"declared"`  // see filterd apply

	PlainNames string `json:"plainNames"` // all or properties
}

func setupOf(properties map[string]string) Setup {
	return Setup{
		Selector: properties[jms.KeySelector],
		Active:   jms.ActiveSelector(properties) != "",
		Dialect:  properties[jms.KeyDialect],
		DryRun:   jms.IsDryRun(properties),
		Exact:    strings.EqualFold(properties[jms.KeyExact], "true"),
		ExactOff: strings.EqualFold(properties[jms.KeyExact], "false"),

		DropEarly:  strings.EqualFold(properties[jms.KeyDropEarly], "true"),
		Declared:   properties[jms.KeyDeclared] != "",
		PlainNames: cmp.Or(strings.ToLower(strings.TrimSpace(properties[jms.KeyPlainNames])), "all"),
	}
}

func (s Setup) activeSelector() string {
	if s.Active {
		return s.Selector
	}
	return ""
}

func (s Setup) selector() string {
	if s.Active {
		return s.Selector
	}
	if strings.TrimSpace(s.Selector) != "" {
		return "(off, since jms.filtering is not true) " + s.Selector
	}
	return "(none)"
}

func (s Setup) options() string {
	var options []string
	if s.Dialect != "" {
		options = append(options, "dialect "+s.Dialect)
	}
	if s.PlainNames != "all" && s.PlainNames != "" {
		options = append(options, "plain names "+s.PlainNames)
	}
	if s.DryRun {
		options = append(options, "dry run")
	}
	if s.Exact {
		options = append(options, "exact")
	}
	if s.ExactOff {
		options = append(options, "exact off")
	}
	if s.DropEarly {
		options = append(options, "drops early")
	}
	if s.Declared {
		options = append(options, "declared")
	}
	return strings.Join(options, ", ")
}

// Subscription is a subscription over all partitions. Its own setup is the one that most of them have.
type Subscription struct {
	Topic string `json:"topic"`
	Name  string `json:"subscription"`
	Setup
	Properties map[string]string `json:"properties"`
	Partitions int               `json:"partitions"` // 0 if the topic has none
	Backlog    int64             `json:"backlogEntries"`
	Consumers  int               `json:"consumers"` // on the partition that has most
	Differing  []Difference      `json:"differing"`
	Previous   *Previous         `json:"previous,omitempty"` // after a change

	// These are of a selector that was just stored.
	Vetting      *Vetting `json:"vetting,omitempty"`
	CreatedTopic bool     `json:"createdTopic,omitempty"`
	HasRetention *bool    `json:"retention,omitempty"` // nil if it cannot be read
	Cautions     []string `json:"-"`                   // on what else the change does
}

// Previous is what a change replaced.
type Previous struct {
	Setup
	Differing []Difference `json:"differing"`
}

// Difference is a partition whose subscription is set up otherwise than most, or is missing.
type Difference struct {
	Partition int  `json:"partition"`
	Missing   bool `json:"missing"`
	Setup
}

func (t topic) subscription(name string) Subscription {
	s := Subscription{Topic: t.name, Name: name, Properties: map[string]string{}, Differing: []Difference{}}
	if t.partitions[0].name != t.name {
		s.Partitions = len(t.partitions)
	}
	votes, most := map[Setup]int{}, 0
	for _, p := range t.partitions {
		if found, exists := p.subscriptions[name]; exists {
			s.Backlog, s.Consumers = s.Backlog+found.Backlog, max(s.Consumers, len(found.Consumers))
			setup := setupOf(found.Properties)
			if votes[setup]++; votes[setup] > most {
				most, s.Setup = votes[setup], setup
				clear(s.Properties)
				maps.Copy(s.Properties, found.Properties)
			}
		}
	}
	for number, p := range t.partitions {
		if found, exists := p.subscriptions[name]; !exists || setupOf(found.Properties) != s.Setup {
			s.Differing = append(s.Differing, Difference{number, !exists, setupOf(found.Properties)})
		}
	}
	return s
}

func (d Difference) describe() string {
	if d.Missing {
		return "(no such subscription)"
	}
	return d.Setup.describe()
}

func (s Setup) describe() string {
	if options := s.options(); options != "" {
		return s.selector() + "  [" + options + "]"
	}
	return s.selector()
}

// IsAlike reports whether every partition has the subscription, with the same setup.
func (s Subscription) IsAlike() bool { return len(s.Differing) == 0 }

// Print shows the subscription, and each partition that differs.
func (s Subscription) Print(w io.Writer) {
	t := newTable(w)
	defer t.end()
	t.row("topic", s.Topic)
	t.row("subscription", s.Name)
	t.row("selector", s.selector())
	if options := s.options(); options != "" {
		t.row("options", options)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		isOption := jms.IsDryRunKey(key) || key == jms.KeyExact && (s.Exact || s.ExactOff) || key == jms.KeyDropEarly && s.DropEarly
		if !slices.Contains([]string{jms.KeyFiltering, jms.KeySelector, jms.KeyDialect, jms.KeyPlainNames, jms.KeyDeclared}, key) && !isOption {
			t.row("property", key+"="+s.Properties[key])
		}
	}
	if s.Partitions > 0 && len(s.Differing) == 0 {
		t.row("partitions", strconv.Itoa(s.Partitions)+", all alike")
	} else if s.Partitions > 0 {
		t.row("partitions", fmt.Sprintf("%d, of which %s:", s.Partitions, counted(len(s.Differing), "differs", "differ")))
	}
	for _, d := range s.Differing {
		t.row("  partition "+strconv.Itoa(d.Partition), d.describe())
	}
	if slices.ContainsFunc(s.Differing, func(d Difference) bool { return d.Missing }) {
		t.row("hint", "filterd sub create adds the subscription to the partitions that lack it")
	}
	if s.Vetting != nil {
		s.Vetting.print(t)
	}
	if s.Previous != nil {
		t.row("previous selector", s.Previous.describe())
		for _, d := range s.Previous.Differing {
			t.row("  partition "+strconv.Itoa(d.Partition), d.describe())
		}
	}
}

// Subscriptions is a list of subscriptions.
type Subscriptions []Subscription

// AreAlike reports whether that holds for each.
func (list Subscriptions) AreAlike() bool {
	return !slices.ContainsFunc(list, func(s Subscription) bool { return !s.IsAlike() })
}

// Print gives each a line, and each partition that differs another.
func (list Subscriptions) Print(w io.Writer) {
	t := newTable(w)
	defer t.end()
	t.row("TOPIC", "SUBSCRIPTION", "BACKLOG", "OPTIONS", "SELECTOR")
	for _, s := range list {
		t.row(shortName(s.Topic), s.Name, s.Backlog, cmp.Or(s.options(), "-"), shortened(s.selector(), 200))
		for _, d := range s.Differing {
			t.row(fmt.Sprintf("  partition %d", d.Partition), "differs", "", "", shortened(d.describe(), 200))
		}
	}
}
