package operator

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Unknown Status = "unknown" // it cannot be seen from here, or not yet
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one thing that doctor looked at.
type Check struct {
	Subject string `json:"subject"` // a broker, a subscription, or the cluster
	Name    string `json:"check"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
}

// Diagnosis is all that doctor looked at.
type Diagnosis struct {
	Healthy bool    `json:"healthy"` // no check failed
	Checks  []Check `json:"checks"`
}

// findings gathers the checks of one subject.
type findings struct {
	subject string
	checks  *[]Check
}

func (f findings) add(name string, status Status, format string, args ...any) {
	*f.checks = append(*f.checks, Check{f.subject, name, status, fmt.Sprintf(format, args...)})
}

func (d *Diagnosis) on(subject string) findings { return findings{subject, &d.Checks} }

// DoctorOptions says what to check.
type DoctorOptions struct {
	Scopes         []string      // topics and namespaces; none for all
	ProbeNamespace string        // empty for no probe
	All            bool          // warn where Starlight could answer a selector differently
	Wait           time.Duration // for a daemon that is not answering, and may be starting
}

// Doctor checks each broker, and the subscriptions of some topics and namespaces, or of all. It
// writes nothing, unless it is given a namespace in which to probe.
func (c *Cluster) Doctor(ctx context.Context, o DoctorOptions) (Diagnosis, error) {
	var d Diagnosis
	if o.ProbeNamespace != "" { // first, since it starts the plugin
		if !namespacePattern.MatchString(o.ProbeNamespace) {
			return d, badInput("%.100q is not a namespace: write TENANT/NAMESPACE", o.ProbeNamespace)
		}
		c.probe(ctx, o.ProbeNamespace, d.on("namespace "+o.ProbeNamespace))
	}
	topics, unlisted := c.topicsToExamine(ctx, o.Scopes)
	if IsBadInput(unlisted) {
		return d, unlisted
	}
	brokers, err := c.brokers(ctx, partitionsOf(topics), o.Wait)
	if err != nil {
		return d, err
	}
	for _, b := range brokers {
		b.examine(d.on("broker " + b.name))
	}
	if unlisted != nil {
		d.on("subscriptions").add("selectors", Unknown, "not checked: %v", unlisted)
	} else if err := c.examineSubscriptions(ctx, o, topics, brokers, &d); err != nil {
		return d, err
	}
	if !slices.ContainsFunc(d.Checks, func(check Check) bool { return check.Status != Unknown }) {
		return d, unlisted // nothing could be checked
	}
	d.Healthy = !slices.ContainsFunc(d.Checks, func(check Check) bool { return check.Status == Failed })
	return d, nil
}

// Print lists the checks under their subjects.
func (d Diagnosis) Print(w io.Writer) {
	t := newTable(w)
	defer t.end()
	for i, check := range d.Checks {
		if i == 0 || check.Subject != d.Checks[i-1].Subject {
			t.row(check.Subject)
		}
		t.row("  "+check.Status, check.Name, check.Detail)
	}
}
