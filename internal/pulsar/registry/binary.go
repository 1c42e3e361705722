package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

var errNoCall = &refusal{http.StatusMethodNotAllowed, "this release of pulsar-client-go cannot be asked for a schema; set Config.AdminURL, and not Config.NoAdmin"}

// refusal is a broker's, with the status that the admin API has for the like.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

// line asks a topic's broker for schemas over the binary protocol, which takes no permission beyond the lookup.
// The library's own call is not exported, has no version in its answer, and takes a failing registry for an empty one.
type line struct {
	broker   *intact.Broker
	lookedUp time.Time
}

// get reads a version, or the latest if number is negative, of the schemas that the registry has under owner.
func (l *line) get(ctx context.Context, client pulsar.Client, topic, owner string, number int64) (version, error) {
	var err error
	if time.Since(l.lookedUp) > maxAge {
		l.broker, err = intact.BrokerOf(ctx, client, topic)
		l.lookedUp = time.Now()
	}
	arguments := map[string]any{"topic": owner}
	if number >= 0 {
		arguments["schemaVersion"] = binary.BigEndian.AppendUint64(nil, uint64(number))
	}
	var answer struct{ GetSchemaResponse response }
	if err == nil {
		err = l.broker.Request(ctx, "GET_SCHEMA", arguments, &answer)
	}
	if err != nil {
		if l.lookedUp = (time.Time{}); errors.Is(err, intact.ErrUnknownRelease) {
			err = errNoCall
		}
		return version{}, err
	}
	return answer.GetSchemaResponse.read()
}

// typeNames are those of SchemaType, by their numbers in the protocol.
var typeNames = []string{
	"NONE", "STRING", "JSON", "PROTOBUF", "AVRO", "BOOLEAN", "INT8", "INT16", "INT32", "INT64", "FLOAT", "DOUBLE", "DATE", "TIME",
	"TIMESTAMP", "KEY_VALUE", "INSTANT", "LOCAL_DATE", "LOCAL_TIME", "LOCAL_DATE_TIME", "PROTOBUF_NATIVE",
}

// The numbers in ServerError that mean more than a failure.
var statusOfError = map[int]int{3: http.StatusUnauthorized, 4: http.StatusForbidden, 6: http.StatusServiceUnavailable, 11: http.StatusNotFound, 14: http.StatusTooManyRequests}

type response struct {
	ErrorCode     int
	ErrorMessage  string
	SchemaVersion []byte
	Schema        *struct {
		Type       int
		SchemaData []byte
		Properties []struct{ Key, Value string }
	}
}

func (r *response) read() (v version, err error) {
	if r.Schema == nil {
		return v, &refusal{cmp.Or(statusOfError[r.ErrorCode], http.StatusInternalServerError), "the broker says: " + r.ErrorMessage}
	}
	if len(r.SchemaVersion) >= 8 {
		v.number = int64(binary.BigEndian.Uint64(r.SchemaVersion))
	}
	v.Schema = payload.Schema{Type: "type " + strconv.Itoa(r.Schema.Type), Data: r.Schema.SchemaData, Properties: map[string]string{}}
	if uint(r.Schema.Type) < uint(len(typeNames)) {
		v.Type = typeNames[r.Schema.Type]
	}
	for _, p := range r.Schema.Properties {
		v.Properties[p.Key] = p.Value
	}
	if v.Type == "NONE" && v.number > 0 { // a tombstone follows what it deletes
		return version{}, subscription.ErrSchemaDeleted
	}
	return v, nil
}
