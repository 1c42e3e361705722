package intact

import (
	"errors"
	"net"
	"reflect"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

// ErrUnknownRelease says that the library is not built as this package expects.
var ErrUnknownRelease = errors.New("this release of pulsar-client-go cannot be kept from corrupting messages; build with v0.21")

// NewClient is [pulsar.NewClient]. The options need a Logger, and cannot enable transactions.
//
// The library takes no dialer. But it gives each connection a logger, and calls that just before and
// just after it dials. At the first call we find the connection, and at the second we wrap its socket.
func NewClient(options pulsar.ClientOptions) (pulsar.Client, error) {
	logger := &clientLogger{Logger: options.Logger}
	options.Logger = logger
	client, err := pulsar.NewClient(options)
	if err != nil {
		return nil, err
	}
	if !logger.pool.find(client) {
		client.Close()
		return nil, ErrUnknownRelease
	}
	return client, nil
}

type clientLogger struct {
	log.Logger
	pool pool
}

func (l *clientLogger) SubLogger(fields log.Fields) log.Logger {
	logger := l.Logger.SubLogger(fields)
	if fields["remote_addr"] == nil {
		return logger
	}
	return &dialLogger{Logger: logger, pool: &l.pool}
}

// dialLogger is a connection's logger until it has dialled.
type dialLogger struct {
	log.Logger
	pool    *pool
	finding sync.Once
	socket  *net.Conn // nil if the pool has closed the connection already
}

// Info comes before the dial, with no lock held.
func (l *dialLogger) Info(args ...any) {
	l.finding.Do(func() { l.socket = l.pool.socketOf(l) })
	l.Logger.Info(args...)
}

// SubLogger comes after the dial and before the handshake, under the connection's lock.
func (l *dialLogger) SubLogger(fields log.Fields) log.Logger {
	logger := l.Logger.SubLogger(fields)
	if l.socket != nil && *l.socket != nil {
		*l.socket = newSocket(*l.socket, logger)
	}
	return logger
}

// pool is the library's pool of connections, which it does not export.
type pool struct {
	lock        sync.Locker
	connections reflect.Value // a map
}

// find reports whether the library is built as expected.
func (p *pool) find(client pulsar.Client) bool {
	whole := fieldOf(reflect.ValueOf(client), "cnxPool")
	if whole.Kind() != reflect.Interface {
		return false
	}
	p.lock, _ = whole.Interface().(sync.Locker)
	p.connections = fieldOf(whole.Elem(), "connections")
	if p.lock == nil || p.connections.Kind() != reflect.Map || p.connections.Type().Elem().Kind() != reflect.Pointer {
		return false
	}
	_, ok := partsOf(reflect.New(p.connections.Type().Elem().Elem()))
	return ok
}

func (p *pool) socketOf(logger log.Logger) *net.Conn {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, connection := range p.connections.Seq2() {
		parts, _ := partsOf(connection)
		parts.lock.RLock()
		found := *parts.logger == logger
		parts.lock.RUnlock()
		if found {
			return parts.socket
		}
	}
	return nil
}

type connectionParts struct {
	lock   *sync.RWMutex
	logger *log.Logger
	socket *net.Conn
}

func partsOf(connection reflect.Value) (connectionParts, bool) {
	p := connectionParts{addressOf[sync.RWMutex](connection, "mu"), addressOf[log.Logger](connection, "log"), addressOf[net.Conn](connection, "cnx")}
	return p, p.lock != nil && p.logger != nil && p.socket != nil
}

func addressOf[T any](pointer reflect.Value, name string) (address *T) {
	if field := fieldOf(pointer, name); field.IsValid() {
		address, _ = field.Addr().Interface().(*T)
	}
	return address
}

// fieldOf gives a field of the struct behind a pointer, exported or not, or else the zero Value.
func fieldOf(pointer reflect.Value, name string) (field reflect.Value) {
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return field
	}
	if field = pointer.Elem().FieldByName(name); !field.IsValid() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
