package filterd

import (
	"errors"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// schemasFeature says that the hook sends a schema when an answer lacks it.
const schemasFeature = "schemas"

// lookupsFeature says that the hook leaves payloads out as RuleStatus.lookups allows.
const lookupsFeature = "lookups"

// schemaBook holds a session's schemas by their ids.
type schemaBook struct {
	earlier *earlierSchemas

	mutex sync.RWMutex
	ids   map[uint64]*bookedSchema
}

// bookedSchema is a schema from its AddSchema until it is refused or removed.
type bookedSchema struct {
	quota   *quota
	tenant  string
	size    usage
	earlier []*earlierSchema

	// These are under the book's mutex.
	compiled *subscription.Schema
	ready    bool
}

func schemaUsage(schema *pb.Schema) usage {
	return ruleUsage(schema.GetType(), schema.GetProperties()).plus(usage{bytes: len(schema.GetData())})
}

func (b *schemaBook) isFree(id uint64) bool {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return id != 0 && b.ids[id] == nil
}

func (b *schemaBook) book(id uint64, schema *bookedSchema, earlier []*pb.Schema) error {
	if refused := schema.quota.take(schema.tenant, schema.size); refused != nil {
		return errors.New(refused.reason)
	}
	schema.earlier = b.earlier.hold(schema.tenant, earlier)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.ids[id] = schema
	return nil
}

// settle makes a schema usable, or frees its id after an error.
func (b *schemaBook) settle(id uint64, schema *bookedSchema, compiled *subscription.Schema, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if schema.compiled, schema.ready = compiled, err == nil; err != nil && b.ids[id] == schema {
		b.free(id)
	}
}

func (b *schemaBook) remove(id uint64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.free(id)
}

func (b *schemaBook) free(id uint64) {
	if schema := b.ids[id]; schema != nil {
		delete(b.ids, id)
		schema.quota.give(schema.tenant, schema.size)
		b.earlier.release(schema.earlier)
	}
}

func (b *schemaBook) find(id uint64) (*subscription.Schema, error) {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	if schema := b.ids[id]; schema != nil && schema.ready {
		return schema.compiled, nil
	}
	return nil, subscription.ErrSchemaPending
}

// close is for when no request is left.
func (b *schemaBook) close() {
	for id := range b.ids {
		b.remove(id)
	}
}

// addSchema fails only if the hook breaks the protocol. A bad schema is an ordinary reply.
func (s *session) addSchema(request *pb.AddSchema, done func()) error {
	id := request.GetId()
	if !s.schemas.isFree(id) {
		done()
		return status.Errorf(codes.InvalidArgument, "schema id %d is reserved or in use", id)
	}
	booked := &bookedSchema{quota: s.schemaAllowance, tenant: jms.Tenant(request.GetTopic()), size: schemaUsage(request.GetSchema())}
	err := s.schemas.book(id, booked, request.GetSchema().GetEarlier())
	go func() {
		defer done()
		if err != nil {
			s.metrics.schemaLimit.Inc()
		} else if job := s.scheduler.begin(s.ctx, booked.tenant); job != nil {
			var compiled *subscription.Schema
			compiled, err = s.compileSchema(request.GetSchema(), booked.earlier)
			job.end()
			s.schemas.settle(id, booked, compiled, err)
		}
		reply := &pb.SchemaStatus{Id: id}
		if err != nil {
			reply.Error = err.Error()
		}
		s.send(&pb.Response{Kind: &pb.Response_SchemaStatus{SchemaStatus: reply}}, 0)
	}()
	return nil
}

func (s *service) compileSchema(schema *pb.Schema, earlier []*earlierSchema) (compiled *subscription.Schema, err error) {
	if !s.faults.survive(func() {
		if compiled, err = newSchema(schema); compiled != nil {
			compiled = compiled.WithEarlier(compileEarlier(earlier)...)
		}
	}) {
		err = errFault
	}
	if err != nil {
		s.metrics.badSchema.Inc()
	}
	return compiled, err
}

func newSchema(schema *pb.Schema) (*subscription.Schema, error) {
	return subscription.NewSchema(schema.GetType(), schema.GetData(), schema.GetProperties())
}

// namedSchema supplies the schema that one entry of a session names.
type namedSchema struct {
	book  *schemaBook
	entry *pb.Entry
}

func (n *namedSchema) Schema([]byte) (*subscription.Schema, error) {
	if n.entry.GetSchemaDeleted() {
		return nil, subscription.ErrSchemaDeleted
	}
	if fault := n.entry.GetSchemaFault(); fault != "" {
		return nil, errors.New(fault)
	}
	return n.book.find(n.entry.GetSchemaId())
}

// givenSchema supplies the schema of a Decide call.
type givenSchema struct {
	compiled *subscription.Schema
	err      error
}

func (g givenSchema) Schema([]byte) (*subscription.Schema, error) { return g.compiled, g.err }
