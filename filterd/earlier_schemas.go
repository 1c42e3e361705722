package filterd

import (
	"crypto/sha256"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// earlierSchemas holds the versions that came before the schemas in use. A tenant pays once for
// each, and from a quota of their own, so that they never take the room of a schema that is needed.
type earlierSchemas struct {
	quota   *quota
	refused func()

	mutex sync.Mutex
	held  map[earlierKey]*earlierSchema
}

type earlierKey struct {
	tenant string
	digest [sha256.Size]byte
}

type earlierSchema struct {
	key      earlierKey
	size     usage
	holders  int                                  // under the mutex
	compiled func() (*subscription.Schema, error) // it compiles once
}

// hold takes the newest versions, as far as there is room. Release them.
func (e *earlierSchemas) hold(tenant string, versions []*pb.Schema) (held []*earlierSchema) {
	for _, version := range versions[:min(len(versions), maxEarlierSchemas)] {
		schema := e.holdOne(tenant, &pb.Schema{Type: version.GetType(), Data: version.GetData(), Properties: version.GetProperties()})
		if schema == nil {
			e.refused()
			break
		}
		held = append(held, schema)
	}
	return held
}

func (e *earlierSchemas) holdOne(tenant string, version *pb.Schema) *earlierSchema {
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(version) // it has just been decoded
	key := earlierKey{tenant, sha256.Sum256(encoded)}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	schema := e.held[key]
	if schema == nil {
		schema = &earlierSchema{key: key, size: schemaUsage(version)}
		if e.quota.take(tenant, schema.size) != nil {
			return nil
		}
		schema.compiled = sync.OnceValues(func() (*subscription.Schema, error) { return newSchema(version) })
		e.held[key] = schema
	}
	schema.holders++
	return schema
}

func (e *earlierSchemas) release(held []*earlierSchema) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, schema := range held {
		if schema.holders--; schema.holders == 0 {
			delete(e.held, schema.key)
			e.quota.give(schema.key.tenant, schema.size)
		}
	}
}

// compileEarlier leaves out a version that cannot be read, since it declares nothing.
func compileEarlier(held []*earlierSchema) (compiled []*subscription.Schema) {
	for _, schema := range held {
		if version, err := schema.compiled(); err == nil {
			compiled = append(compiled, version)
		}
	}
	return compiled
}
