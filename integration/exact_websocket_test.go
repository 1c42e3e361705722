package integration

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/websocket"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// webSocketClient is for a broker with webSocketServiceEnabled=true. It has no consumer properties, and no choice of acknowledgement.
type webSocketClient struct{}

type webSocketMessage struct {
	MessageID                   string
	Payload                     []byte
	Properties                  props
	Key, EventTime, PublishTime string
}

type webSocketConsumer struct {
	socket   *websocket.Conn
	arrived  chan webSocketMessage
	received []string // the ids
}

func (webSocketClient) open(s *scene, options consumerOptions) (libraryConsumer, error) {
	query := url.Values{"subscriptionType": {options.kind}, "negativeAckRedeliveryDelay": {"10"}}
	if options.deadLetterTopic != "" {
		query.Set("deadLetterTopic", options.deadLetterTopic)
		query.Set("maxRedeliverCount", "1")
	}
	address := strings.Replace(cluster.Admin.URL, "http", "ws", 1) + "/ws/v2/consumer" + admin.TopicPath(s.topic) + "/" + options.subscription
	socket, err := websocket.Dial(address+"?"+query.Encode(), "", cluster.Admin.URL)
	if err != nil {
		return nil, err
	}
	c := &webSocketConsumer{socket: socket, arrived: make(chan webSocketMessage)}
	go func() {
		for {
			var message webSocketMessage
			if websocket.JSON.Receive(socket, &message) != nil {
				return // the test finds messages missing, unless it has closed the socket
			}
			select {
			case c.arrived <- message:
			case <-s.ctx.Done():
				return
			}
		}
	}()
	return c, nil
}

func (c *webSocketConsumer) poll(most int) (lines []string, err error) {
	for _, m := range pollChannel(c.arrived, most) {
		c.received = append(c.received, m.MessageID)
		lines = append(lines, fmt.Sprintf("%s %s %v key=%s %s %s", m.MessageID, m.Payload, m.Properties, m.Key, m.EventTime, m.PublishTime))
	}
	return lines, nil
}

func (c *webSocketConsumer) act(action action, places ...any) (err error) {
	command := props{}
	switch action {
	case closeConsumer:
		return c.socket.Close()
	case refuse:
		command["type"] = "negativeAcknowledge"
	case acknowledge:
	default:
		return fmt.Errorf("%s: %w", action, errors.ErrUnsupported)
	}
	for _, place := range places {
		command["messageId"] = c.received[place.(int)]
		err = errors.Join(err, websocket.JSON.Send(c.socket, command))
	}
	return err
}
