package target

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/route/spec"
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
}

// alertmanager limits the rate as it sends, so that an alert is passed over only for a like one that has been accepted.
type alertmanager struct {
	*web
	accepted map[*spec.Alert]map[string]time.Time // by label set
}

type postedAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	EndsAt      time.Time         `json:"endsAt"`
}

func (a *alertmanager) Send(ctx context.Context, parcels []*Parcel) (int, error) {
	now, due, alerts := time.Now(), map[*spec.Alert]map[string]time.Time{}, []postedAlert{}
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
			alerts = append(alerts, postedAlert{labels, annotations, now.Add(max(leastFiring, 3*n.Alert.Every))})
		}
	}
	if len(alerts) > 0 {
		body, err := json.Marshal(alerts)
		if err == nil {
			address := strings.TrimSuffix(strings.TrimRight(a.target.Address.String(), "/"), "/api/v2/alerts") + "/api/v2/alerts"
			err = a.post(ctx, address, http.Header{"Content-Type": {"application/json"}}, nil, body)
		}
		if err != nil {
			return 0, forAll{err}
		}
	}
	maps.Copy(a.accepted, due)
	return len(parcels), nil
}

// forAll is the error of a request that had every parcel in it.
type forAll struct{ error }

func (forAll) Is(sort error) bool { return sort == ErrUnreachable }

// admit notes a label set and returns the labels to send, or nil if they have been sent of late.
func admit(recent map[string]time.Time, labels map[string]string, now time.Time) map[string]string {
	key, _ := json.Marshal(labels) // it sorts, and cannot fail on strings
	if _, sent := recent[string(key)]; !sent && len(recent) >= maxLabelSets {
		labels, key = map[string]string{"alertname": labels["alertname"], "route": labels["route"], "overflow": "true"}, nil
	}
	if _, sent := recent[string(key)]; sent {
		return nil
	}
	recent[string(key)] = now
	return labels
}
