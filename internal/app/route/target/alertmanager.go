package target

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

const (
	// maxLabelSets is how many alerts of one rule are told apart within its interval.
	maxLabelSets = 100
	// leastFiring is how long an alert fires after its last notification, as by Alertmanager's own default.
	leastFiring = 5 * time.Minute
)

// Notice is an alert for one message.
type Notice struct {
	Alert   *spec.Alert
	Labels  map[string]string
	Summary string
	Raised  time.Time // when the rule matched
}

// alertmanager limits the rate as it sends, so that an alert is passed over only for a like one that has been accepted.
type alertmanager struct {
	*instances
	accepted map[*spec.Alert]map[string]time.Time // by label set
}

func newAlertmanager(t *spec.Target, report func(error)) (*alertmanager, error) {
	group, err := newInstances(t, report)
	return &alertmanager{group, map[*spec.Alert]map[string]time.Time{}}, err
}

func (a *alertmanager) Send(ctx context.Context, parcels []*Parcel) (int, error) {
	now, due, alerts := time.Now(), map[*spec.Alert]map[string]time.Time{}, map[string]*notification{}
	for _, p := range parcels {
		n := p.Notice
		if due[n.Alert] == nil {
			due[n.Alert] = map[string]time.Time{}
			maps.Copy(due[n.Alert], a.accepted[n.Alert])
			maps.DeleteFunc(due[n.Alert], func(_ string, at time.Time) bool { return now.Sub(at) >= n.Alert.Every })
		}
		if labels := admit(due[n.Alert], n.Labels, now); labels != nil {
			annotations := map[string]string{"topic": p.Message.Topic(), "message_id": ID(p.Message)}
			if n.Summary != "" {
				annotations["summary"] = n.Summary
			}
			alerts[labelSet(labels)] = &notification{postedAlert{Labels: labels, Annotations: annotations, StartsAt: n.Raised}, max(leastFiring, 3*n.Alert.Every)}
		}
	}
	if len(alerts) > 0 {
		if err := a.deliver(ctx, alerts); err != nil {
			return 0, err
		}
	}
	maps.Copy(a.accepted, due)
	return len(parcels), nil
}

func labelSet(labels map[string]string) string {
	key, _ := json.Marshal(labels) // it sorts, and cannot fail on strings
	return string(key)
}

// admit notes a label set and returns the labels to send, or nil if they have been sent of late.
func admit(recent map[string]time.Time, labels map[string]string, now time.Time) map[string]string {
	key := labelSet(labels)
	if _, sent := recent[key]; !sent && len(recent) >= maxLabelSets {
		labels, key = map[string]string{"alertname": labels["alertname"], "route": labels["route"], "overflow": "true"}, ""
	}
	if _, sent := recent[key]; sent {
		return nil
	}
	recent[key] = now
	return labels
}
