package target

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

const (
	keepAliveSeconds = 30
	maxMQTTPacket    = 1<<28 - 1
)

// mqtt publishes with MQTT 5 at QoS 1. It keeps no session, since Pulsar keeps what is unconfirmed.
type mqtt struct {
	target  *spec.Target
	address *url.URL
	tls     *tls.Config

	mutex   sync.Mutex
	current *mqttConnection
}

type mqttConnection struct {
	*paho.Client
	socket    net.Conn
	maxPacket int
}

func newMQTT(t *spec.Target) (*mqtt, error) {
	address, err := url.Parse(t.Address.String())
	if err != nil {
		return nil, err
	}
	config, err := t.TLS.Config()
	return &mqtt{target: t, address: address, tls: config}, err
}

func (m *mqtt) Send(ctx context.Context, parcels []*Parcel) (int, error) {
	c, err := m.connection(ctx)
	if err != nil {
		return 0, unreachable(err)
	}
	publication, size := publicationOf(parcels[0])
	if size > c.maxPacket {
		return 0, refused(errors.New("the message, or one of its properties, is too large for this MQTT broker"))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { m.drop(c) })() // a write knows no context
	response, err := c.Publish(ctx, publication)
	switch {
	case err == nil:
		return 1, nil
	case response == nil:
		m.drop(c)
	case response.ReasonCode == packets.PubackTopicNameInvalid, response.ReasonCode == packets.PubackPayloadFormatInvalid:
		err = refused(err)
	}
	return 0, err
}

// publicationOf gives an upper bound of the size.
func publicationOf(p *Parcel) (_ *paho.Publish, size int) {
	const fixedBytes, bytesPerProperty = 16, 5
	publication := &paho.Publish{QoS: 1, Topic: p.Address, Payload: p.Payload, Properties: &paho.PublishProperties{}}
	size = fixedBytes + len(p.Address) + len(p.Payload)
	if p.IsJSON {
		publication.Properties.ContentType, publication.Properties.PayloadFormat = jsonType, new(byte(1)) // UTF-8
		size += bytesPerProperty + len(jsonType)
	}
	add := func(name, value string) {
		name, value = spellBytes(name, '%', isMQTTText), spellBytes(value, '%', isMQTTText)
		if size += bytesPerProperty + len(name) + len(value); max(len(name), len(value)) > math.MaxUint16 {
			size = maxMQTTPacket + 1
		}
		publication.Properties.User.Add(name, value)
	}
	p.envelope(add)
	for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
		add(propertyName(name), p.Properties[name])
	}
	return publication, size
}

// propertyName keeps a message's property from passing for a part of the envelope.
func propertyName(name string) string {
	switch name {
	case nameTopic, nameID, nameKey, nameOrderingKey, nameEventTime:
		return fmt.Sprintf("%%%02X%s", name[0], name[1:])
	}
	return name
}

func (m *mqtt) connection(ctx context.Context) (c *mqttConnection, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience) // before the lock, so that the lanes do not wait in turn
	defer cancel()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.current != nil {
		select {
		case <-m.current.Done():
		default:
			return m.current, nil
		}
	}
	m.current, err = m.connect(ctx)
	return m.current, err
}

func (m *mqtt) connect(ctx context.Context) (*mqttConnection, error) {
	password, err := m.target.Password.Read()
	if err != nil {
		return nil, err
	}
	dial := new(net.Dialer).DialContext
	if m.address.Scheme == "mqtts" {
		dial = (&tls.Dialer{Config: m.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", spec.HostPort(m.address))
	if err != nil {
		return nil, err
	}
	c := &mqttConnection{paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(socket), PacketTimeout: patience}), socket, maxMQTTPacket}
	answer, err := c.Connect(ctx, &paho.Connect{
		ClientID: "filterd" + rand.Text()[:16], CleanStart: true, KeepAlive: keepAliveSeconds,
		Username: m.target.Username, UsernameFlag: m.target.Username != "", Password: []byte(password), PasswordFlag: password != "",
	})
	if err != nil {
		socket.Close()
		if answer != nil {
			err = fmt.Errorf("the MQTT broker answers: %s", (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
		}
		return nil, err
	}
	if answer.Properties != nil && answer.Properties.MaximumPacketSize != nil {
		c.maxPacket = min(c.maxPacket, int(*answer.Properties.MaximumPacketSize))
	}
	return c, nil
}

func (m *mqtt) drop(c *mqttConnection) {
	c.socket.Close()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.current == c {
		m.current = nil
	}
}

func (m *mqtt) Close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if c := m.current; c != nil {
		_ = c.socket.SetDeadline(time.Now().Add(time.Second))
		_ = c.Disconnect(&paho.Disconnect{}) // all that was sent is confirmed, or will be sent again
	}
}
